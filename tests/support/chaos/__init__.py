"""The whole product under faults, checked against a record that its clients keep. `rounds.run` does one round.

| module | its job |
| --- | --- |
| `clock` | deadlines that a pause of the whole run cannot miss |
| `models` | the two models, and what is true of their cases |
| `cluster`, `databases` | what runs, and restarting it as a supervisor would |
| `balancer`, `clients`, `record` | who calls the service, and all that they were told |
| `kills`, `disturbances` | the faults |
| `stored`, `checks`, `ledger` | what the database holds in the end, and comparing that with the record |
| `syncs` | apart from the rounds: tracing that nothing leaves before SQLite has synced it |
"""
