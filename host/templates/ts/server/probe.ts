import { defineProbe } from "@probehost/sdk";

export default defineProbe({
  name: "{{name}}",
  summary: "The server and its client start.",
  target: "{{target}}",

  run(probe) {
    probe.server.start();
    probe.server.waitReady();
    const tui = probe.launch();
    tui.waitReady();
    tui.screenshot("ready");

    // Tell your bug's story here:
    //   tui.wire.partition();
    //   tui.type("hello\n");
    //   probe.eventually("outage-shows", () => tui.text().includes("Error"));
  },
});
