// A TUI that was offline when a child was created must still learn whose child it is.

import { defineProbe } from "@probehost/sdk";
import { OpenCode } from "@probehost/sdk/opencode";

export default defineProbe({
  name: "reconnect_child_family_ts",
  summary: "A background child started while the TUI is offline marks its root as running.",
  target: "opencode",
  parameters: {
    offline: { type: "bool", default: true, summary: "Cut the TUI off; false is the control." },
  },

  run(probe, { offline }) {
    const app = OpenCode.start(probe);
    const tui = app.openTui();
    const root = app.createRoot("root");

    if (offline) {
      probe.mark("the TUI goes offline");
      tui.goOffline();
    }

    probe.mark("the root starts a background child");
    const child = root.spawn({ name: "child", background: true, held: true });
    app.waitForActive([child.session]);

    probe.mark("the TUI is online");
    tui.reconnect();

    probe.mark("the picker should show the root as running");
    const comparison = tui.openPicker().compareWithServer([root]);
    tui.screenshot("picker");
    probe.fact("rootRowRunning", comparison.spinners.get("root"));
    comparison.check(probe);
  },
});
