"""What all studies share: the plan that they add requests to, and the units of judgement that they answer for."""
