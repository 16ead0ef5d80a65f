"""The graph as on a blackboard, for the back row: `circuit` lays it out, `chalk` draws it, `stage` frames a step."""
