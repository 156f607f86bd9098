"""Learning from verdicts. `demur learn` is a process of its own, and each training is a child of that.

    labels, examples ─ training_rows ─ child ─▶ version ─▶ shadow ─ plan ─▶ ready ─▶ promoted ─ plan ─▶ rolled back

`plan.py` and `job.py` do no I/O with the database, and `demur simulate --learn` uses them too.
docs/explanation/learning.md gives the method.
"""
