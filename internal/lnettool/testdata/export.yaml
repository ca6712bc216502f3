net:
-     net type: lo
      local NI(s):
      -     nid: 0@lo
            status: up
-     net type: o2ib
      local NI(s):
      -     nid: 192.0.2.2@o2ib
            status: up
            interfaces:
                  0: ib0
            CPT: "[0]"
route:
-     net: tcp1
      gateway: 192.0.2.9@o2ib
      hop: -1
peer:
-     primary nid: 192.0.2.1@o2ib
      Multi-Rail: true
      peer ni:
      -     nid: 192.0.2.1@o2ib
            state: NA
      -     nid: 198.51.100.1@tcp
            state: NA
global:
    discovery: 1
