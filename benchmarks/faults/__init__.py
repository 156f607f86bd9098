"""The long run under faults, and the broken builds that show that its checks can fail. The harness is the tests'."""
