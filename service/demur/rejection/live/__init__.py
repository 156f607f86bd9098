"""Live control: keeps a bound on real traffic by moving the thresholds and the audit chance. It does no I/O.

`control.Control` is what the service and `demur simulate` both run. It has two parts. An `account.Account` knows how
the promise stands, and lasts across versions. A tracker knows one version's scores, and turns the debt into a rule:
`budget`, `error_rate` or `class_rates`.
"""
