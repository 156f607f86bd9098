// Why a decision was rejected: as a title, and as the end of "rejected it …".

/** @type {Record<string, { title: string, clause: string } | undefined>} */
export const REASONS = {
  policy: { title: "The policy found it doubtful", clause: "by its policy" },
  novel_input: { title: "Unlike the training rows", clause: "as unlike any that it has seen" },
  model_error: { title: "The model failed", clause: "after an error" },
  review_everything: { title: "The emergency switch was on", clause: "since the emergency switch was on" },
  no_model: { title: "No model yet", clause: "since nothing was learnt yet" },
};
