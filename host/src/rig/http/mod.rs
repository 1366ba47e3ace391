//! The rig's `http` part.
