// What the console reads of a model's learning.

declare namespace Api {
  interface LearningSettings {
    every_labels?: number;
    promote?: "ask" | "auto";
    recipe?: "light" | "best";
  }
  interface Learnt {
    method: "retrained" | "recalibrated";
    examples: number;
    decisions: number;
    calibrated_on: number;
    half_life: number | null;
  }
  interface Gate {
    labels: number;
    risk: number | null;
    other_risk: number | null;
    lacking: string | null;
  }
  interface LearningRun {
    number: number;
    version: number | null;
    state: "training" | "shadow" | "ready" | "promoted" | "dropped" | "rolled_back" | "failed";
    reason: string;
    base: number;
    learnt: Learnt | null;
    gate: Gate | null;
    removed: boolean;
    started_at: string;
    changed_at: string;
    promoted_at: string | null;
  }
  interface Learning {
    /** The newest first. */
    runs: LearningRun[];
    enabled: boolean;
    status: string;
    warnings: string[];
    labels: number;
    new_labels: number;
    every_labels: number | null;
    learner_running: boolean;
    learner_seen_at: string | null;
  }
}

interface LearningPage extends Pick<VersionsPage, "model" | "inForce" | "versions" | "propose"> {
  learning: Api.Learning;
  quality: Api.Quality;
}
