// The shapes of the API's answers, as far as the console reads them. /openapi.json describes them in full.
// Times are ISO 8601 strings.

declare namespace Api {
  /** A long integer is parsed as a bigint, so that it keeps every digit. */
  type Scalar = string | number | bigint | boolean | null;
  type Json = Scalar | Json[] | JsonObject;
  type JsonObject = { [name: string]: Json };
  type ByClass<T> = Record<string, T>;
  type Role = "caller" | "reviewer" | "monitor" | "owner" | "admin";

  interface Problem {
    type: string;
    detail: string;
    field?: string;
  }
  interface Access {
    open: boolean;
    sign_on?: boolean;
  }
  interface Grant {
    role: Role;
    models: string[] | null;
    queues: string[] | null;
  }
  interface Identity extends Grant {
    name: string | null;
    grants?: Grant[];
    open: boolean;
  }

  // Models and policies

  interface RangeFeature<Type, Value> {
    name: string;
    type: Type;
    minimum: Value;
    maximum: Value;
    usual: [Value, Value];
  }
  type NumberFeature = RangeFeature<"number", number>;
  type DateFeature = RangeFeature<"date", string>;
  interface CategoryFeature {
    name: string;
    type: "category" | "boolean";
    categories: string[];
    shares: number[];
  }
  interface ContentFeature {
    name: string;
    type: "text" | "image";
  }
  type Feature = NumberFeature | DateFeature | CategoryFeature | ContentFeature;

  interface Version {
    name: string;
    version: number;
    classes: string[];
    later_classes?: string[];
    features: Feature[];
    score_only: boolean;
  }
  interface Model extends Version {
    no_model?: boolean;
    unlearnt_classes?: string[];
    example: JsonObject;
    policy: Policy;
  }
  interface Models {
    models: Model[];
    failed: string[];
    /** By model: why its folder or serving.toml is not in force. */
    problems?: Record<string, string>;
  }

  /** A policy has exactly one of its first five fields. The name of that field is the policy's kind. */
  interface Policy {
    cost?: number;
    max_reject_rate?: number;
    max_error_rate?: number;
    max_class_reject_rates?: ByClass<number>;
    max_class_error_rates?: ByClass<number>;
    error_costs?: ByClass<ByClass<number>>;
    method?: string;
    guarantee?: number;
  }
  type PerClassKind = "max_class_reject_rates" | "max_class_error_rates";
  type PolicyKind = "cost" | "max_reject_rate" | "max_error_rate" | PerClassKind;

  interface Expected {
    rows: number;
    error_rate: number | null;
    reject_rate: number | null;
    review_rate: number | null;
    class_error_rates: ByClass<number | null>;
    class_reject_rates: ByClass<number | null>;
    class_precisions: ByClass<number | null>;
  }
  interface Preview {
    expected: Expected;
    warnings: string[];
  }
  interface CurvePoint {
    coverage: number;
    error_rate: number;
    cost: number | null;
  }
  interface Curve {
    version: number;
    rows: number;
    points: CurvePoint[];
  }

  // Settings and versions

  interface Settings {
    version: number | null;
    shadow: number | null;
    policy: Policy | null;
    live: boolean;
    review_everything: boolean;
    managed_by: "anyone" | "file";
    learning: LearningSettings | null;
    machine_seconds: number;
    guidelines: string;
    class_notes: Record<string, string>;
  }
  interface SettingsInForce {
    revision: number;
    settings: Settings;
  }
  interface Revision {
    revision: number;
    at: string;
    by: string | null;
    note: string | null;
    changes: Record<string, unknown>;
    previous: Record<string, unknown>;
  }
  interface Revisions {
    revisions: Revision[];
  }
  interface ListedVersion {
    version: number;
    source: "folder" | "pushed";
    digest: string | null;
    served: boolean;
    by: string | null;
    at: string | null;
    note: string | null;
    /** What changes for callers when it replaces the served version. */
    warnings: string[];
  }
  interface Versions {
    versions: ListedVersion[];
  }
  interface ComparedVersion {
    version: number;
    reject_rate: number | null;
    error_rate: Estimate | null;
  }
  interface Comparison {
    served: ComparedVersion;
    shadow: ComparedVersion;
    since: string;
    decisions: number;
    agreement: number | null;
    verdict: "better" | "worse" | "undecided";
    /** What the shadow saves on an average decision, if the dearest error costs 1. */
    saving: { lower: number; upper: number } | null;
    review_cost: number | null;
    exceeds_bound: boolean;
    labels: { answered: number; open: number; unanswered: number };
    unmeasured: number;
    refused: number;
    dropped: number;
    last_problem: string | null;
  }

  // Reviews and decisions

  /** An object stands in for an image, and in a list also for a long text. */
  type Value = Scalar | { characters: number; start?: string };
  /** The fields that reviews and decisions share. */
  interface Case {
    id: string;
    model: string;
    version: number;
    instance: Record<string, Value> | null;
    context: Json;
    suggestion?: string | null;
    /** Absent for the default queue. */
    queue?: string | null;
  }
  interface Lease {
    id: string;
    lease: string;
    lease_expires_at: string;
  }
  interface MarkdownElement {
    tag: string;
    children: (MarkdownElement | string)[];
    href?: string;
    start?: number;
  }
  interface Guidelines {
    revision: number;
    guidelines: string;
    blocks: MarkdownElement[];
    class_notes: Record<string, string>;
  }
  interface ClaimedReview extends Case, Lease {
    guidelines_revision?: number;
    classes: string[];
  }
  interface Claim {
    reviews: ClaimedReview[];
  }
  interface ListedReview extends Case {
    kind: "review" | "audit";
    due_at: string | null;
    overdue: boolean;
    label: string | null;
    created_at: string;
  }
  interface Reviews {
    reviews: ListedReview[];
    next_cursor: string | null;
  }
  interface Waiting {
    pending: number;
    /** Those of `pending` that this person has not judged and that nobody else holds. */
    available: number;
    escalated: number;
    /** Absent if 0, and for reviewers. */
    overdue?: number;
  }
  interface Queue extends Waiting {
    model: string;
    /** Absent while there is only the default queue. */
    queues?: (Waiting & { queue: string })[];
  }
  interface Queues {
    queues: Queue[];
  }

  interface Decision extends Case {
    status: "pending" | "decided" | "unanswered";
    label: string | null;
    decided_by: "model" | "reviewer" | "machine" | null;
    confidence: number | null;
    feedback: string | null;
    reason: string | null;
    due_at: string | null;
    overdue: boolean;
    history: HistoryEntry[];
    revision: number;
  }
  interface HistoryEntry {
    guidelines_revision?: number;
    action:
      | "decided"
      | "claimed"
      | "released"
      | "escalated"
      | "verdict"
      | "resolved"
      | "corrected"
      | "expired"
      | "cancelled"
      | "feedback"
      | "overdue"
      | "resolved_by_machine"
      | "erased";
    at: string;
    actor: string | null;
    label: string | null;
    note: string | null;
    version: number | null;
    policy: Policy | null;
  }

  // Quality

  /** JSON has no infinity, so a threshold may be "inf" or "-inf". */
  interface Thresholds {
    kind: string;
    threshold?: number | string;
    thresholds?: (number | string)[];
    lower?: number | string;
    upper?: number | string;
  }

  interface Balance {
    counted: number;
    allowed: number;
    allowance: number;
    decisions: number;
    thresholds: Thresholds;
    audit_chance: number;
  }

  interface LivePoint extends Balance {
    at: string;
    version: number;
    reject_rate: number;
    review_rate: number;
  }

  interface Live extends Balance {
    state: "holding" | "recovering" | "blind";
    promise: string;
    action: string;
    policy: Policy;
    since: string;
    confidence: number;
    first_allowance: number;
    unchecked: number;
    decisions: number;
    rejected: number;
    audits: number;
    closest_class: string | null;
    series: LivePoint[];
  }

  interface Quality {
    live: Live | null;
    until: string;
    step: number;
    decisions: number;
    accepted: number;
    rejected: number;
    reject_rate: number | null;
    audited_error_rate: AuditedErrorRate | null;
    expected_error_rate: number | null;
    reported_error_rate: { estimate: number; at_least: number; labels: number; errors: number } | null;
    unmeasured: number;
    reasons: Record<string, number>;
    revisions: Revision[];
    audits: { answered: number; open: number; unanswered: number };
    class_error_rates: ByClass<Estimate | null>;
    class_reject_rates: ByClass<Estimate | null>;
    series: Point[];
    queue: QueueFigures;
    reviewers: ReviewerFigures[];
    audit_noise: AuditNoise | null;
    agreement: Agreement | null;
    drift: Drift;
    recent_drift: Drift;
    targets: Targets;
    exceeded: Exceeded[];
    groups: Record<string, Record<string, GroupFigures>>;
  }
  interface Estimate {
    estimate: number;
    lower: number;
    upper: number;
  }
  interface GroupFigures {
    decisions: number;
    reject_rate_interval: Estimate;
    audited_error_rate: AuditedErrorRate | null;
  }
  interface AuditedErrorRate extends Estimate {
    audits: number;
    errors: number;
  }
  interface Agreement extends Estimate {
    pairs: number;
  }
  interface Point {
    start: string;
    decisions: number;
    reject_rate: number | null;
    audited_error_rate: AuditedErrorRate | null;
    arrivals: number;
    verdicts: number;
  }
  interface QueueFigures {
    pending: number;
    escalated: number;
    overdue: number;
    arrivals: number;
    verdicts: number;
    oldest_seconds: number;
    seconds_to_clear: number | null;
  }
  interface ReviewerFigures {
    machine: boolean;
    name: string;
    verdicts: number;
    pairs: number;
    agreement: number | null;
    overturned: number;
    median_seconds: number | null;
    error_rate: Estimate | null;
    error_rate_unbiased: boolean | null;
    sources: Record<string, { checked: number; errors: number; unbiased: boolean }>;
    confusions: { true: string; given: string; verdicts: number }[];
    stands_out: ("errors" | "slow")[];
  }
  interface AuditNoise {
    estimate: number | null;
    at_most: number | null;
    reviewer_error_rate: Estimate | null;
    disputed: number;
    dismissed: number;
    unconfirmed: number;
  }
  interface Drift {
    status: "unknown" | "stable" | "drifting";
    version: number;
    decisions: number;
    moved: string[];
    features: Shifted[];
    confidence?: Shifted | null;
    classes?: Shifted | null;
    novel?: Shifted | null;
  }
  interface Shifted {
    name: string;
    part: string;
    expected: number;
    observed: number;
    shift: number;
    moved: boolean;
    aspect: "topic" | "distance" | "length" | null;
    advice: string | null;
  }
  interface Targets {
    max_error_rate: number | null;
    max_reject_rate: number | null;
    max_wait_seconds: number;
    max_machine_error_rate: number;
    max_class_error_rates: ByClass<number>;
    max_class_reject_rates: ByClass<number>;
  }
  interface Webhook {
    id: string;
    origin: string;
    state: "active" | "paused" | "disabled";
    paused_until: string | null;
    pending: number;
  }
  type Exceeded =
    { target: PerClassKind; class: string } | { target: Exclude<keyof Targets, PerClassKind>; class: null };
}
