//! The rig's `tools` part.
