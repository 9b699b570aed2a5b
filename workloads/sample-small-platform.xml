<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <zone id="world" routing="Floyd">
    <cluster id="cabinet0" prefix="node" suffix="" radical="100-131" speed="1000000000f" bw="1e+18Bps" lat="0s" />
    <cluster id="admin" prefix="master_host" suffix="" radical="0" speed="1000000000f" bw="1e+18Bps" lat="0s">
      <prop id="role" value="master" />
    </cluster>
    <link id="cabinet0_uplink" bandwidth="1e+18Bps" latency="0s" sharing_policy="SPLITDUPLEX" />
    <zoneRoute src="cabinet0" dst="admin" gw_src="nodecabinet0_router" gw_dst="master_hostadmin_router" symmetrical="NO">
      <link_ctn id="cabinet0_uplink" direction="UP" />
    </zoneRoute>
    <zoneRoute src="admin" dst="cabinet0" gw_src="master_hostadmin_router" gw_dst="nodecabinet0_router" symmetrical="NO">
      <link_ctn id="cabinet0_uplink" direction="DOWN" />
    </zoneRoute>
  </zone>
</platform>
