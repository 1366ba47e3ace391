//! What OpenAI's two wires share.

use serde_json::{Value, json};

use super::error::{Problem, Trouble};
use super::traits::Provider;

pub struct OpenAi;

impl Provider for OpenAi {
    fn problem(&self, trouble: Trouble) -> Problem {
        let (status, message) = match trouble {
            Trouble::RateLimit => (429, "Rate limit reached for requests. Please try again in 1s."),
            Trouble::Server => (500, "The server had an error while processing your request."),
            Trouble::Overloaded => {
                (503, "Our servers are currently overloaded. Please try again later.")
            }
            Trouble::ContextOverflow => {
                (400, "Your input exceeds the context window of this model.")
            }
        };
        Problem::of(trouble, status, message)
    }

    fn error_body(&self, problem: &Problem) -> Value {
        json!({"error": error(problem)})
    }

    fn token_count(&self, tokens: usize) -> Value {
        json!({"object": "response.input_tokens", "input_tokens": tokens})
    }

    fn model_list(&self, names: &[&str]) -> Value {
        let model =
            |name| json!({"id": name, "object": "model", "created": 0, "owned_by": "probehost"});
        json!({"object": "list", "data": Vec::from_iter(names.iter().map(model))})
    }
}

pub fn error(Problem { status, message, trouble }: &Problem) -> Value {
    let (kind, code) = match (trouble, status.as_u16()) {
        (Some(Trouble::ContextOverflow), _) => {
            ("invalid_request_error", Some("context_length_exceeded"))
        }
        (Some(Trouble::Overloaded), _) => {
            ("service_unavailable_error", Some("server_is_overloaded"))
        }
        (_, 401) => ("invalid_request_error", Some("invalid_api_key")),
        (_, 429) => ("requests", Some("rate_limit_exceeded")),
        (_, 500..) => ("server_error", None),
        _ => ("invalid_request_error", None),
    };
    json!({"message": message, "type": kind, "param": null, "code": code})
}

pub fn is_json_format(format: &Value) -> bool {
    format["type"] == "json_schema" || format["type"] == "json_object"
}
