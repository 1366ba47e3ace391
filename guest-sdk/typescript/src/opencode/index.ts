/**
 * OpenCode V2 for probes: its API, its screens, and subagents that do what a script says. The host
 * knows no application, so all that probes know of OpenCode is here. Nothing depends on a release's
 * version.
 *
 * @module
 */

export type { Api } from "./api.ts";
export {
  askBefore,
  configure,
  nestSubagents,
  OpenCode,
  offerTool,
  type StartOptions,
} from "./app.ts";
export type { Marker } from "./marker.ts";
export type { Message } from "./message.ts";
export { type Attempt, Person } from "./person.ts";
export type { Picker } from "./picker.ts";
export type { PickerComparison } from "./picker-comparison.ts";
export { type PickerRow, PickerView } from "./picker-view.ts";
export type { Session, SessionInfo } from "./session.ts";
export type { Child, Subagent } from "./subagent.ts";
export type { Footer, OpenCodeTui } from "./tui.ts";
export { View } from "./view.ts";
