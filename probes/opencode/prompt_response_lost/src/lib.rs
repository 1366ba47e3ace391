//! The server stores a prompt, but its answer is lost. The TUI hands the text back as unsent, and
//! sending it again must not store it twice.

use probehost_opencode::{OpenCode, Person, TARGET};
use probehost_sdk::llm::{Route, Script};
use probehost_sdk::network::{Pattern, Trigger};
use probehost_sdk::{Description, Hunt, Parameter, Probe, Result};

probehost_sdk::probe!(describe, run);

fn describe() -> Description {
    let summary = "A prompt whose response is lost is stored once.";
    let fault = Parameter::bool("fault", true, "Drop the response; false is the control.");
    Person::declare(Description::new("prompt_response_lost", summary))
        .target(TARGET)
        .hunt(Hunt::cases().needs("server"))
        .parameter(fault)
}

fn run(probe: &Probe) -> Result<()> {
    let app = OpenCode::start(probe)?;
    probe.llm().route(Route::new(Script::new().text("Paid.")).last_message("pay the invoice"))?;
    let (tui, root) = app.open_tui_on_new_root("root")?;

    if probe.parameter("fault")? {
        tui.wire().arm(Trigger::drop_response(Pattern::post(&root.path("/prompt"))))?;
    }

    probe.mark("send a prompt, and press Enter again if it comes back");
    Person::at(&tui).send("pay the invoice").map(drop)
}
