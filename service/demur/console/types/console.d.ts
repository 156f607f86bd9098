// Types that several of the console's modules share.

// Building elements

/** Content for an element. Lists are flattened; null, undefined and false are left out. */
type Child = Node | string | false | null | undefined | Child[];
type Listeners = { [Type in keyof HTMLElementEventMap as `on${Type}`]?: (event: HTMLElementEventMap[Type]) => unknown };
type Attributes = Listeners & Record<string, unknown>;
/** The type of element that a selector such as "button.primary" creates. */
type ElementOf<Selector> = Selector extends `${infer Tag}.${string}`
  ? ElementOf<Tag>
  : Selector extends keyof HTMLElementTagNameMap
    ? HTMLElementTagNameMap[Selector]
    : HTMLElement;
type Column = string | { title: Child; numeric: boolean };
type MenuChoice = [text: string, href: string, detail?: string];
type Tab = [text: string, href: string, current: boolean];

// The session and its views

type Catalog = import("../shell/catalog.js").Catalog;
type Outbox = import("../review/outbox.js").Outbox;
type SettingsWatch = import("../settings/watch.js").SettingsWatch;
type ApiError = import("../core/api.js").ApiError;

/** The person who is signed in. `open` means that the service has no keys. */
interface User {
  name: string;
  role: Api.Role;
  /** A key has one. A person has those of all their groups. */
  grants: Api.Grant[];
  open: boolean;
  /** Whether they came by single sign-on. */
  signedOn: boolean;
  /** Without a model or a queue: on at least one. */
  may(role: Api.Role, model?: string | null, queue?: string | null): boolean;
}
type SessionEnd = "refused" | "expired" | "left";
/** Only a user who may review has an outbox. */
interface App {
  me: User;
  catalog: Catalog;
  settings: SettingsWatch;
  outbox: Outbox | null;
}
/** What a view is given: the app, the parts of the address, and a signal that aborts when the user leaves the view. */
interface View extends App {
  section: string;
  subject: string | null;
  query: URLSearchParams;
  signal: AbortSignal;
}

// Reviewing

interface HeldReview extends Api.ClaimedReview {
  /** When to renew the lease, by this device's clock. */
  renewAt: number;
  /** Once the lease no longer works, the reason to show to the reviewer. */
  leaseLost?: string | null;
}
type ReviewAction = "resolve" | "escalate" | "release";
/** This is stored in the browser. Entries that an earlier release stored must still be sent, so rename no field. */
interface OutboxEntry {
  key: string;
  id: string;
  lease: string;
  model: string;
  reviewer: string;
  /** Whether the service had no keys when the entry was made. */
  open: boolean;
  /** When the entry was made, in milliseconds. */
  at: number;
  /** When it can no longer be undone, in milliseconds. */
  due: number;
  action: ReviewAction;
  label?: string;
  note?: string;
  keepPlace?: boolean;
  /** Whether it was sent as its page closed. It may then have arrived, although no answer was seen. */
  sentOnLeaving?: boolean;
  /** Once the service has refused the entry, the reason to show to the reviewer. */
  refused?: string;
}
/** Returns true if it handled the key. `isCharacter` means a character typed without Alt, Control or Meta. */
type CommandHandler = (command: string, isCharacter: boolean) => boolean | undefined;
interface Panel {
  element: HTMLElement;
  /** The filter of classes, if there are many. */
  filter: HTMLInputElement | null;
  focus(): void;
  /** Shows why the lease no longer works, or the verdicts again if there is no reason. */
  setLost(reason: string | null | undefined): void;
  handle: CommandHandler;
}

/** How a feature's value compares with the training rows. */
interface Comparison {
  /** The usual values, in words. */
  usual?: string;
  /** Set if the value is not among the usual ones. */
  flag?: "high" | "low" | "rare" | false;
  /** Whether no training row had a value like it. */
  strong?: boolean;
  gauge?: Gauge;
}
/** The usual band and the value, each as a position from 0 to 1. */
interface Gauge {
  from: number;
  to: number;
  at?: number | null;
}

// Changing settings

type SendChange = (revision: number, note: string | undefined) => Promise<Api.SettingsInForce>;
/** A change that waits for its owner's confirmation. */
interface Change {
  /** The dialog's question, and the text of the button that answers it. */
  title: string;
  action: string;
  dangerous?: boolean;
  /** What would happen. It is called again if the settings change meanwhile. */
  describe(): Child | Promise<Child>;
  /** The revision that the page showed. */
  revision: number;
  send: SendChange;
  /** Whether it takes effect even if the version or the policy cannot be served. */
  immediate?: boolean;
  onSaved?(): void;
  /** What to say once the change is served. */
  outcome: string;
}
type Propose = (change: Change) => void;
/** What the cards of the Versions page show. `propose` is null for a person who cannot change the settings. */
interface VersionsPage {
  model: string;
  inForce: Api.SettingsInForce;
  versions: Api.ListedVersion[];
  revisions: Api.Revision[];
  shadow: number | null;
  comparison: Api.Comparison | ApiError | null;
  learning: Api.Learning | null;
  propose: Propose | null;
}

// Charts

interface Scales {
  x(value: number): number;
  y(value: number): number;
  left: number;
  right: number;
  top: number;
  bottom: number;
}
interface ChartSpec {
  x: { domain: number[]; ticks: [value: number, text: string][] };
  y: { ticks: number[]; format(value: number): string };
  marks(scales: Scales): Child;
  /** The x values that have a tooltip. */
  stops: number[];
  /** The lines of a stop's tooltip. */
  tip(stop: number): string[];
  /** Called when the user clicks a stop or presses Enter on it. */
  pick?(stop: number): void;
}

// Additions to TypeScript's own library

interface Array<T> {
  /** `filter(Boolean)` removes the empty values, which TypeScript does not infer. */
  filter(predicate: BooleanConstructor): Exclude<T, false | "" | 0 | null | undefined>[];
}
/** Defined by the Swagger UI script that docs/index.html loads. */
declare function SwaggerUIBundle(options: object): { preauthorizeApiKey(scheme: string, key: string): void };
