//! A screen's *shape* is the set of the program's own words on it. So typing, moving the cursor or a
//! clock does not make a new one, and a new menu, prompt or message does.

use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

const SHORTEST_WORD: usize = 3;

pub type Shape = u64;

#[derive(Default)]
pub struct Reader {
    /// For each word that was seen, whether it is the program's own.
    words: HashMap<String, bool>,
    /// The program's own, in the order in which they came.
    pub vocabulary: Vec<String>,
}

pub struct Reading {
    pub shape: Shape,
    /// Whether it has words that no screen had before.
    pub has_new_words: bool,
}

impl Reader {
    /// `may_be_an_echo` is for a screen after typed text, or one that cuts words off at a new width.
    pub fn read(&mut self, screen: &str, may_be_an_echo: bool) -> Reading {
        let words = screen
            .split(|c: char| !c.is_ascii_alphabetic())
            .filter(|word| word.len() >= SHORTEST_WORD);
        let words = BTreeSet::from_iter(words);
        let unseen =
            Vec::from_iter(words.iter().copied().filter(|word| !self.words.contains_key(*word)));
        // One key can change or split only one word of typed text, and random letters seldom look like
        // words. So two new words are the program's own.
        let plausible =
            Vec::from_iter(unseen.iter().copied().filter(|word| looks_like_a_word(word)));
        let has_new_words = !may_be_an_echo && plausible.len() >= 2;
        self.words.extend(
            unseen
                .iter()
                .map(|word| ((*word).to_owned(), has_new_words && plausible.contains(word))),
        );
        self.vocabulary.extend(plausible.into_iter().filter(|_| has_new_words).map(str::to_owned));
        let mut hasher = DefaultHasher::new();
        words.iter().filter(|word| self.words[**word]).for_each(|word| word.hash(&mut hasher));
        Reading { shape: hasher.finish(), has_new_words }
    }
}

fn looks_like_a_word(word: &str) -> bool {
    let rest = &word[1..];
    word.contains(['a', 'e', 'i', 'o', 'u', 'y', 'A', 'E', 'I', 'O', 'U'])
        && (rest.chars().all(|c| c.is_ascii_lowercase())
            || word.chars().all(|c| c.is_ascii_uppercase()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typing_keeps_the_shape_and_a_prompt_changes_it() {
        let mut reader = Reader::default();
        let first = reader.read("Edit mode 12:00", false).shape;
        assert_eq!(reader.read("Edit mode 12:01 some text", true).shape, first);
        assert_eq!(reader.read("Edit mode 12:02 some texts", false).shape, first);
        let prompt = reader.read("Edit mode some texts Save changes?", false);
        assert!(prompt.has_new_words && prompt.shape != first);
    }
}
