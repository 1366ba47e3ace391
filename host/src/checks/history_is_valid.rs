//! `history-is-valid`: the model's real provider would accept every request. Each provider's rules
//! are part of its dialect, in `format::dialect`.

use crate::format::trace::GeneralCheck;
use crate::rig::Context;
use crate::rig::llm::InvalidRequest;

pub fn report(
    context: &Context,
    InvalidRequest { request, rule, place, quoted, refusal }: &InvalidRequest,
) {
    let message = format!(
        "{rule} in a request to the model\n\
         It is at {place} of model request {request}. The real provider refuses that: “{refusal}”{}",
        String::from_iter(quoted.iter().map(|entry| format!("\n{entry}")))
    );
    context.fail_check(GeneralCheck::HistoryIsValid, rule, &message);
}
