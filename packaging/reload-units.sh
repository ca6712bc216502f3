#!/bin/sh
# Nothing is enabled, started or restarted: a new manager could take a fabric over.
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || true
fi
