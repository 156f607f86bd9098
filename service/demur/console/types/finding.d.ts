// The list of decisions, and what callers add to them: references and feedback.

declare namespace Api {
  interface Decision {
    reference: string | null;
  }
  interface Quality {
    feedback: { received: number; awaited: number } | null;
  }
  interface ListedDecision {
    id: string;
    model: string;
    created_at: string;
    reference: string | null;
    outcome: "accepted" | "rejected";
    status: Decision["status"];
    label: string | null;
    decided_by: Decision["decided_by"];
    feedback: string | null;
  }
  interface Decisions {
    decisions: ListedDecision[];
    next_cursor: string | null;
  }
}
