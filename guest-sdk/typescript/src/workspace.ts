import { toBytes, toJson } from "./encode.ts";
import { ProbeError } from "./error.ts";
import { workspace } from "./host.ts";
import { unmetOrFalse } from "./observation.ts";

/** What is at a path. */
export interface Stat {
  kind: "file" | "folder" | "symlink" | "other";
  /** Its permissions, such as `0o755`. */
  mode: number;
  /** How many names it has. */
  links: number;
}

/**
 * The run's own files, through which a probe configures the target and sees what it stored. The
 * folder begins with `home/`, `project/`, `tmp/` and the target's starting files. Paths are
 * relative to it, and cannot leave it.
 */
export class Workspace {
  /** Fills in the target's placeholders. `{workspace}/PATH` is a file's name as the target sees it. */
  expand(template: string): string {
    return workspace.expand(template);
  }

  /** Creates or replaces a file, and the folders above it. */
  write(path: string, contents: string | Uint8Array): void {
    workspace.write(path, toBytes(contents));
  }

  read(path: string): Uint8Array {
    return workspace.read(path);
  }

  /** A file's text, which must be UTF-8. */
  readText(path: string): string {
    const bytes = this.read(path);
    try {
      return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
    } catch {
      throw new ProbeError("other", `${path} is not UTF-8 text`);
    }
  }

  /** Whether the file exists and holds exactly these bytes. If not, it ends a look with what it saw. */
  holds(path: string, contents: string | Uint8Array): boolean {
    let found: Uint8Array;
    try {
      found = this.read(path);
    } catch (error) {
      if (error instanceof ProbeError && error.kind === "not-found") {
        return unmetOrFalse(`${path} does not exist`);
      }
      throw error;
    }
    const wanted = toBytes(contents);
    const isSame = found.length === wanted.length && found.every((byte, at) => byte === wanted[at]);
    return (
      isSame || unmetOrFalse(`${path} holds ${JSON.stringify(new TextDecoder().decode(found))}`)
    );
  }

  /** Sets a file's permissions, such as `0o755`. Later writes keep them. */
  setMode(path: string, mode: number): void {
    workspace.setMode(path, mode);
  }

  /** What is at a path. A symlink at its end is not followed. */
  stat(path: string): Stat {
    return JSON.parse(workspace.stat(path));
  }

  /** Makes `path` a symlink to `target`, which is relative to the link's folder. */
  createSymlink(path: string, target: string): void {
    workspace.createSymlink(path, target);
  }

  /** Makes `path` a second name of a file. `write` parts the two again. */
  createHardLink(path: string, existing: string): void {
    workspace.createHardLink(path, existing);
  }

  /** Makes a named pipe. */
  createPipe(path: string): void {
    workspace.createPipe(path);
  }

  /** Creates a folder, and those above it. */
  createFolder(path: string): void {
    workspace.createFolder(path);
  }

  /** The sorted names in a folder. Those of folders end in `/`. */
  listFolder(path: string): string[] {
    return workspace.listFolder(path);
  }

  /** Removes a file, or a folder with all that it holds. */
  remove(path: string): void {
    workspace.remove(path);
  }

  /** Applies a JSON merge patch (RFC 7396) to a file, which need not exist yet. */
  mergeJson(path: string, patch: object): void {
    workspace.mergeJson(path, toJson(patch));
  }

  /** Makes a folder a git repository with one commit of what it holds. */
  initGit(path: string): void {
    workspace.initGit(path);
  }

  /**
   * Runs one reading statement on a snapshot of a SQLite database. Each row is an object with a
   * key for each column. Nothing checks that it is a `Row`.
   */
  query<Row = Record<string, unknown>>(
    path: string,
    sql: string,
    parameters: readonly (string | number | boolean | null)[] = [],
  ): Row[] {
    return JSON.parse(workspace.query(path, sql, toJson(parameters)));
  }
}
