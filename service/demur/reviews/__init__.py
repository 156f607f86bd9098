"""The review queue: claims, leases, verdicts, audits, known answers, deadlines and machine reviewers."""
