// OpenCode records each background child in its database until the parent has been told of its end.
// No API shows that record, and releases keep it in different tables.

import type { Workspace } from "../index.ts";

const DATABASE = "home/.local/share/opencode/probe.sqlite";
const HAS_JOB_TABLE = "SELECT name FROM sqlite_master WHERE type = 'table' AND name = 'job'";
const IN_JOB_TABLE = "SELECT status FROM job WHERE child_session_id = ?";
const IN_KEY_VALUE_TABLE = `SELECT json_extract(value, '$.status') AS status FROM kv
  WHERE key LIKE 'job.background/%' AND json_extract(value, '$.recovery.childSessionID') = ?`;

/** The database's record of a background child. It is `absent` once the parent has been told. */
export type Marker = "absent" | "running" | "completed-unacknowledged" | "failed-unacknowledged";

const MARKERS: Record<string, Marker> = {
  running: "running",
  completed: "completed-unacknowledged",
  error: "failed-unacknowledged",
  cancelled: "failed-unacknowledged",
};

export function readMarker(workspace: Workspace, child: string): Marker {
  const hasJobTable = workspace.query(DATABASE, HAS_JOB_TABLE).length > 0;
  const sql = hasJobTable ? IN_JOB_TABLE : IN_KEY_VALUE_TABLE;
  const [row] = workspace.query<{ status: string }>(DATABASE, sql, [child]);
  const marker = row ? MARKERS[row.status] : "absent";
  if (!marker) throw new Error(`a marker has the unknown status \`${row?.status}\``);
  return marker;
}
