//! The paths of folders in text.

use regex::Regex;

/// Replaces `folder` wherever it is a whole path, or the start of one.
pub fn replace_folder(text: &str, folder: &str, name: &str) -> String {
    let folder = regex::escape(folder.trim_end_matches('/'));
    let path = format!(r"(?m)(^|[^\w/.~-]|file://){folder}(/|$|\.?[^\w.\\-]|\.$)");
    let path = Regex::new(&path).expect("the folder's name is escaped");
    path.replace_all(text, format!("${{1}}{name}${{2}}")).into()
}
