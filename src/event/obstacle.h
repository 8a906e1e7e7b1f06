/* Whether this process may open any event at all. */
#pragma once

/* 0, or the errno that says why not. A filter that kills for trying does no harm. */
int obstacle_to_any_event(void);
