// The link between the target and its files: fill the disk, fail one call, or kill the program in
// the middle of a save.

import { parseRecords, toBytes, toJson } from "./encode.ts";
import { disk } from "./host.ts";

/** `wit/disk.wit` says what each does. */
export type DiskFault = "disk-full" | "io-error" | "kill";

export type DiskCall = "open" | "write" | "truncate" | "sync" | "rename" | "link" | "remove";

/** A fault, and the call at which it fires. */
export interface DiskTrigger {
  action: DiskFault;
  /** The default is `write`. */
  call?: DiskCall;
  /** A glob such as `project/*.txt`, or a folder. The default is any file. */
  path?: string;
  /** How many matching calls pass first. */
  skip?: number;
}

export interface FiredDiskFault {
  action: DiskFault;
  call: DiskCall;
  /** In the workspace. */
  path: string;
}

/** The calls with which the target changes files in the workspace. */
export class Disk {
  /** Intercepts those calls, so that faults can be armed. Call it before any program starts. */
  watch(): void {
    disk.watch();
  }

  /** Arms a fault that fires once. */
  arm(trigger: DiskTrigger): void {
    disk.arm(toJson(trigger));
  }

  /**
   * The faults that have fired, oldest first. A probe that is swept on the disk must look at these, or
   * its own failures are errors.
   */
  faults(): FiredDiskFault[] {
    return parseRecords(disk.faults());
  }

  /** Gives a full disk room, disarms every trigger, and makes the check `file-survives`. */
  heal(): void {
    disk.heal();
  }

  /** Whether the target has saved this in any file. It is false while the disk is not watched. */
  holds(contents: string | Uint8Array): boolean {
    return disk.holds(toBytes(contents));
  }
}
