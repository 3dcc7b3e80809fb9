"""From rows to scores. torch is imported only once there is something to compute.

The route of one row:

1. `score` asks `run.jobs_for` for a `Job` for each model. `models.kinds.identify` finds which
   weights the model stands for, `tasks` gives the row its key, and `store.shelf` looks that up.
2. If it is missing, `run.prepare` connects to a back end, which cuts it into tokens (`tokens`).
3. `run.compute` gives the requests to that back end: `local.backend`, `local.cluster` or `servers`.
4. Locally, `local.scorer` picks the fastest path that has been shown right on this model, and that
   path calls `local.forward`. `local.passes.plain` defines the right score.
5. `Job.keep` stores the record at once, and `Job.table` reads it back.
"""
