import { defineProbe } from "@probehost/sdk";

export default defineProbe({
  name: "{{name}}",
  summary: "The program starts.",
  target: "{{target}}",

  run(probe) {
    const tui = probe.launch();
    tui.waitReady();
    tui.screenshot("ready");

    // Tell your bug's story here:
    //   tui.type("hello");
    //   probe.eventually("typed-text-shows", () => tui.text().includes("hello"));
  },
});
