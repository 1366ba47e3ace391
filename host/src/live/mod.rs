//! Live runs: a program that a person or a coding agent drives one step at a time.
