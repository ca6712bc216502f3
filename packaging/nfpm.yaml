# Read by build.sh, which runs nfpm in the folder where it has staged these files.
name: heddle
arch: ${GOARCH}
platform: linux
version: ${VERSION}
section: net
priority: optional
maintainer: The heddle project
license: Apache-2.0
homepage: https://github.com/heddle-fabric/heddle
description: |-
  InfiniBand fabric manager
  A subnet manager that takes OpenSM's flags and files, with port counters,
  diagnosis, an HTTP API, Prometheus metrics and a web page.
umask: 0o022
overrides: # for heddle lnet on o2ib
  deb: { recommends: [librdmacm1, ibverbs-providers] }
  rpm: { recommends: [librdmacm, libibverbs] }
contents:
  - { src: heddle, dst: /usr/bin/heddle }
  - { src: heddle-lnet, dst: /usr/bin/heddle-lnet }
  - { src: systemd/*.service, dst: /usr/lib/systemd/system/ }
  - { src: default, dst: /etc/default/heddle, type: config|noreplace }
  - { src: logrotate, dst: /etc/logrotate.d/heddle, type: config|noreplace }
  - { src: man/*, dst: /usr/share/man/man1/ }
  - { src: completion.bash, dst: /usr/share/bash-completion/completions/heddle }
  - { src: completion.fish, dst: /usr/share/fish/vendor_completions.d/heddle.fish }
  - { src: completion.zsh, dst: /usr/share/zsh/vendor-completions/_heddle, packager: deb }
  - { src: completion.zsh, dst: /usr/share/zsh/site-functions/_heddle, packager: rpm }
  - { src: prometheus/alerts.yml, dst: /usr/share/heddle/alerts.yml }
  - { src: grafana/dashboard.json, dst: /usr/share/heddle/dashboard.json }
  - { src: slurm/*, dst: /usr/share/heddle/slurm/, file_info: { mode: 0o755 } }
  - { src: docs/*, dst: /usr/share/doc/heddle/ }
  - { src: LICENSE, dst: /usr/share/doc/heddle/copyright }
scripts:
  postinstall: reload-units.sh
  preremove: stop-units.sh
  postremove: reload-units.sh
