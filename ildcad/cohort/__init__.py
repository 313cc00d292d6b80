"""Running one piece of work over many cases: in parallel, past failures, and without repeating what is done."""
