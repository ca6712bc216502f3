#!/bin/sh
# dpkg says "remove" and rpm says "0" when the package goes for good. An upgrade stops nothing.
if [ "$1" = remove ] || [ "$1" = 0 ]; then
	if [ -d /run/systemd/system ]; then
		systemctl stop heddle.service heddle-watch.service 'heddle@*.service' || true
	fi
fi
