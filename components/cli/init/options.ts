/** What the user decides, as it was typed. The planner reads the numbers and ranges. */
export interface Answers {
  format: "typescript" | "config";
  project: string;
  stack: string;
  location: string;
  network: "mesh" | "private";
  controlPlaneType: string;
  controlPlanes: string;
  workers: string;
  workerType: string;
  k3sVersion: string;
  /** Ranges with commas between them. Empty for everyone. */
  allowSsh: string;
  allowApi: string;
}

export interface InitOptions extends Partial<Answers> {
  package?: string;
  yes?: boolean;
  json?: boolean;
}

export function flagOf(key: keyof InitOptions): string {
  return `--${key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}
