//! The rig's `terminal` part.
