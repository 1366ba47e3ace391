// The probe that typescript.rs runs against OpenCode: the parts of the SDK that the shipped probes
// leave out, so that the real host reads every document that the SDK writes.

import { defineProbe, locate, milliseconds, type Probe, seconds } from "@probehost/sdk";
import { OpenCode, type OpenCodeTui, offerTool, type Session } from "@probehost/sdk/opencode";

function answerByHand(probe: Probe, tui: OpenCodeTui, root: Session): void {
  const route = probe.llm.route({ match: { lastMessage: "by hand" }, script: ["manual"] });
  const match = { method: "POST", pathRegex: ".*/prompt" };
  const held = tui.wire.arm({ action: "hold-request", match, hold: seconds(600) });
  tui.submit("by hand");
  probe.checkEqual("held", held.waitForHit().status, undefined);
  held.release();

  const request = probe.llm.nextRequest();
  probe.checkEqual("request", [request.route, request.lastRole], [route, "user"]);
  probe.checkEqual("body", probe.llm.requestBody<{ model: string }>(request).model, "m");
  const gate = probe.llm.gate("rest");
  probe.llm.answer(request, [{ delay: milliseconds(1) }, { text: "Manual 日本 42" }, { gate }]);
  probe.checkEqual("regex", tui.waitForRegex(/MANUAL \S+ \d+/i), "Manual 日本 42");
  const { row, column, width } = tui.waitFor(locate("Manual 日本").below("by hand"));
  probe.checkEqual("width", width, 11);
  tui.waitForScreen("Manual 日本 0", {
    inside: { rows: [row, row + 1], columns: [column, column + 20] },
    masks: [/\d+/],
  });

  gate.waitUntilReached();
  tui.interrupt();
  gate.waitForHangUp();
  probe.checkEqual("gate", gate.status(), { open: false, reached: 1, waiting: 0, hungUp: 1 });
  probe.llm.unroute(route);
  probe.eventually("root-stops", () => !root.isActive());
}

function breakOneThingAtATime(probe: Probe, tui: OpenCodeTui, root: Session): void {
  const events = { path: "/api/event" };
  probe.checkEqual("muted", tui.wire.mute(events), 1);
  root.rename("renamed");
  probe.eventually("held", () => tui.wire.connections().some((it) => it.muted && it.heldBytes > 0));
  probe.check("unheard", !tui.text().includes("renamed"), "the event got through");
  tui.wire.heal();
  tui.waitForText("renamed");
  probe.checkEqual("cut", tui.wire.cut(events), 1);
  tui.waitUntilConnected();

  probe.server.pause();
  probe.checkEqual("paused", probe.server.status().state, "paused");
  probe.server.resume();

  const body = JSON.stringify({ error: { message: "No thanks" } });
  probe.llm.route({ match: { lastMessage: "refuse" }, script: [{ status: { code: 400, body } }] });
  tui.wire.arm({ action: "status", status: 503, match: { path: "/api/session/*/prompt" } });
  tui.submit("refuse");
  probe.eventually("handed-back", () => tui.view().notice && tui.view().draft === "refuse");
  tui.press("enter");
  tui.waitForText("No thanks");
}

function useTheMouse(probe: Probe, tui: OpenCodeTui): void {
  tui.resize({ columns: 100, rows: 16 });
  probe.eventually("resized", () => tui.frame().columns === 100);
  tui.waitForAbsence("by hand");
  probe.eventually("scrolled", () => {
    tui.scroll({ row: 6, column: 10 }, -1);
    return tui.text().includes("by hand");
  });
  tui.click(locate("+").inside({ rows: [0, 1] }));
  tui.waitForText("Ask anything");
}

export default defineProbe({
  name: "sdk",
  summary: "The SDK and the host understand each other.",
  target: "opencode",

  run(probe) {
    const inputSchema = { type: "object", properties: {} };
    const hold = offerTool(probe, { name: "hold", description: "Waits.", inputSchema });
    const app = OpenCode.start(probe, { service: true });
    const { tui, root } = app.openTuiOnNewRoot("root");
    app.api.loadLocation(root.info().location.directory);
    const both = { latency: milliseconds(1), jitter: milliseconds(1), closeDelay: milliseconds(1) };
    tui.wire.setConditions({ both, down: { sliceBytes: 4096, bytesPerSecond: 1e9 } });
    answerByHand(probe, tui, root);

    const child = root.spawn({ name: "child", background: true, calls: ["fixture_hold"] });
    const call = hold.nextCall();
    call.progress({ done: 1 });
    probe.checkEqual("call", [call.arguments, call.isCancelled()], [{}, false]);
    probe.eventually("marked", () => child.marker() === "running");
    call.finish("go on");
    child.waitUntilReported();
    probe.checkEqual("reports", child.reports(), 1);

    breakOneThingAtATime(probe, tui, root);
    probe.checkEqual("status", probe.http.get("/api/session/ses_none").status, 404);
    probe.checkEqual("state", tui.state().alternateScreen, true);
    useTheMouse(probe, tui);
    tui.expectExit();
    tui.signal("KILL");
    probe.checkEqual("exit", tui.waitForExit(), { signal: 9 });
    probe.server.stop("KILL");
    probe.checkEqual("stop", probe.server.status().exit, { signal: 9 });
    probe.fact("finished", true);
  },
});
