"""The endpoints under `/v1`, one module for each resource.

recommendations          rank pipelines for a table or a profile
submissions, jobs        start jobs of each kind; follow them and use their models
outcomes                 add results that were measured elsewhere
tasks, pipelines, graph  read the graph
features                 read the feature memory
forgetting               remove a task or a batch
operators                list what pipelines can be made of
"""
