#!/bin/sh
## Returns when the run ends, however it ends: its connection closes, or it sends no line for a minute.
hold() {
  echo nodeboot-holding
  while [ -n "$(timeout 60 head -n 1)" ]; do :; done
}
