use probehost_sdk::json;

use crate::model::{Model, Restarts, VIEWED};
use crate::moves::{Move, Reply, Spawn, Stop, Window};

fn held(root: &str, child: &str) -> Spawn {
    Spawn { root: root.to_owned(), child: child.to_owned(), reply: Reply::Held }
}

/// The viewed root has one child of each kind, and then `steps` happen.
fn busy(restarts: Restarts, steps: &[Move]) -> Model {
    let spawns = [Move::Background(held(VIEWED, "back")), Move::Foreground(held(VIEWED, "fore"))];
    spawns.iter().chain(steps).fold(Model::new(restarts), |model, step| model.after(step))
}

fn children(model: &Model) -> Vec<&str> {
    model.children.keys().map(String::as_str).collect()
}

fn offers(model: &Model, action: &str) -> bool {
    model.offers().iter().any(|offer| json!(offer)["action"] == action)
}

#[test]
fn interrupting_a_root_spares_its_background_child() {
    for step in [Move::InterruptRoot { root: VIEWED.to_owned() }, Move::Escape] {
        let model = busy(Restarts::Off, &[step]);
        assert_eq!((children(&model), model.is_waiting(VIEWED)), (vec!["back"], false));
    }
}

#[test]
fn an_escape_is_lost_on_a_cut_wire_and_not_offered_on_a_silent_one() {
    assert_eq!(children(&busy(Restarts::Off, &[Move::Kill, Move::Escape])), ["back", "fore"]);
    assert!(offers(&busy(Restarts::Off, &[]), "escape"));
    assert!(!offers(&busy(Restarts::Off, &[Move::Blackhole]), "escape"));
}

#[test]
fn a_window_stays_open_until_it_is_closed_or_verified() {
    let steps = [Move::Kill, Move::Blackhole, Move::Close { window: Window::Blackhole }];
    let model = busy(Restarts::Off, &steps);
    assert!(!offers(&model, "kill") && offers(&model, "blackhole"));
    assert!(offers(&model.after(&Move::Verify), "kill"));
}

#[test]
fn only_the_service_carries_background_children_through_a_restart() {
    let restart = [Move::Restart { signal: Stop::Kill }];
    assert_eq!(children(&busy(Restarts::Service, &restart)), ["back"]);
    assert!(children(&busy(Restarts::Plain, &restart)).is_empty());
    assert!(!offers(&busy(Restarts::Off, &[]), "restart"));
}

#[test]
fn no_turn_is_restarted_an_eleventh_time() {
    let after = |count| busy(Restarts::Service, &vec![Move::Restart { signal: Stop::Term }; count]);
    assert!(offers(&after(9), "restart"));
    assert!(!offers(&after(10), "restart"));
    assert!(offers(&after(10).after(&Move::Release { child: "back".to_owned() }), "restart"));
}
