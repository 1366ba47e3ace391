//! The rig's `llm` part.
