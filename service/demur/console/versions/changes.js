// The changes that the Versions page offers, and what their confirmations say.

import { ApiError } from "../core/api.js";
import { notice } from "../core/components.js";
import { h } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { gateNotice } from "../learning/elsewhere.js";
import { changing, readSettings, restoring, revisionsAfter } from "../settings/calls.js";
import { changeLines, changeList, undoing } from "../settings/revisions.js";
import { readComparison, readVersions } from "./calls.js";
import { verdictNotice } from "./verdict.js";

/**
 * A promotion, or a rollback if the version is older than the served one. It ends that version's shadow.
 * @param {Omit<VersionsPage, "revisions" | "comparison">} page
 * @param {number} version
 * @returns {Change}
 */
export function serving({ model, inForce: { revision }, versions, shadow, learning }, version) {
  const back = isRollback(versions, version);
  return {
    title: back ? `Roll back to version ${version}?` : `Promote version ${version}?`,
    action: back ? "Roll back" : "Promote",
    outcome: `Version ${version} is served.`,
    revision,
    send: changing(model, { version }),
    async describe() {
      const now = await readVersions(model);
      const served = now.find((one) => one.served)?.version;
      const replaced = served && served !== version ? `, in place of version ${served}` : "";
      const comparison = version === shadow && (await readComparison(model, version));
      return [
        h("p", `Version ${version} will decide every new case${replaced}. The other settings stay.`),
        version === shadow && gateNotice(learning, version),
        comparison && !(comparison instanceof ApiError) && verdictNotice(comparison),
        shadow !== null && shadow !== version && notice("warn", `The comparison with version ${shadow} starts again.`),
        now.some((one) => one.version === version && one.source === "folder") &&
          h(
            "p.footnote",
            "This version is in the models folder. A replica whose folder lacks it keeps its old version.",
          ),
        forCallers(now, version),
      ];
    },
  };
}

/** @type {(versions: Api.ListedVersion[], version: number) => boolean} */
export const isRollback = (versions, version) => versions.some((one) => one.served && one.version > version);

/**
 * @param {VersionsPage} page
 * @param {number} version
 * @returns {Change}
 */
export const startingShadow = ({ model, inForce }, version) => ({
  title: `Start a shadow of version ${version}?`,
  action: "Start the shadow",
  outcome: `Version ${version} is the shadow.`,
  revision: inForce.revision,
  send: changing(model, { shadow: version }),
  async describe() {
    const { shadow } = (await readSettings(model)).settings;
    return [
      h(
        "p",
        `Version ${version} will score the same traffic, and decide nothing. Callers get the same answers as now.`,
      ),
      shadow !== null &&
        shadow !== version &&
        notice("warn", `This stops the shadow of version ${shadow}, and its comparison is lost.`),
    ];
  },
});

/**
 * @param {VersionsPage} page
 * @returns {Change}
 */
export const stoppingShadow = ({ model, inForce }) => ({
  title: "Stop the shadow?",
  action: "Stop the shadow",
  outcome: "The shadow is stopped.",
  revision: inForce.revision,
  send: changing(model, { shadow: null }),
  describe: () => h("p", "Its comparison is lost. If you start it again, it begins with no decisions and no labels."),
});

/**
 * @param {VersionsPage} page
 * @param {number} earlier
 * @returns {Change}
 */
export const restoration = ({ model, inForce }, earlier) => ({
  title: `Restore revision ${earlier}?`,
  action: "Restore",
  outcome: `The settings of revision ${earlier} are in force again.`,
  revision: inForce.revision,
  send: restoring(model, earlier),
  async describe() {
    const [later, versions] = await Promise.all([revisionsAfter(model, earlier), readVersions(model)]);
    const difference = undoing(later);
    const { changes } = difference;
    const lines = changeLines(difference);
    return [
      lines.length
        ? [h("p", "A new revision will make these changes:"), changeList(lines)]
        : h("p", "Its settings are the same as those in force, so nothing would change."),
      "review_everything" in changes &&
        notice("warn", `This turns the emergency switch ${changes.review_everything ? "on" : "off"}.`),
      changes.managed_by === "file" && notice("warn", "After this, only serving.toml can change the settings."),
      "version" in changes && forCallers(versions, Number(changes.version ?? versions[0]?.version)),
    ];
  },
});

/**
 * What callers must send differently, or will get differently, if this version replaces the served one.
 * @param {Api.ListedVersion[]} versions
 * @param {number} version
 */
function forCallers(versions, version) {
  const listed = versions.find((one) => one.version === version);
  if (!listed?.digest) return notice("warn", `Version ${version} cannot be read, so nothing is known of it.`);
  if (!listed.warnings.length) return notice("good", "Nothing changes in what callers must send.");
  const warning = notice("warn", h("strong", "This changes what callers send or get. "), "Change them first.");
  return [warning, changeList(listed.warnings.map((text) => h("bdi", sentence(text))))];
}
