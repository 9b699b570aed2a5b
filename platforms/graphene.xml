<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <zone id="world" routing="Floyd">
    <cluster id="cabinet0" prefix="node" suffix="" radical="1000-1038" speed="16673000000f" bw="125000000Bps" lat="2.4e-05s" limiter_link="187500000Bps">
      <prop id="cabinet" value="0" />
    </cluster>
    <cluster id="cabinet1" prefix="node" suffix="" radical="1039-1073" speed="16673000000f" bw="125000000Bps" lat="2.4e-05s" limiter_link="187500000Bps">
      <prop id="cabinet" value="1" />
    </cluster>
    <cluster id="cabinet2" prefix="node" suffix="" radical="1074-1103" speed="16673000000f" bw="125000000Bps" lat="2.4e-05s" limiter_link="187500000Bps">
      <prop id="cabinet" value="2" />
    </cluster>
    <cluster id="cabinet3" prefix="node" suffix="" radical="1104-1143" speed="16673000000f" bw="125000000Bps" lat="2.4e-05s" limiter_link="187500000Bps">
      <prop id="cabinet" value="3" />
    </cluster>
    <cluster id="admin" prefix="master_host" suffix="" radical="0" speed="16673000000f" bw="1e+18Bps" lat="0s">
      <prop id="role" value="master" />
    </cluster>
    <link id="cabinet0_uplink" bandwidth="1162500000Bps" latency="1.5e-06s" sharing_policy="SPLITDUPLEX" />
    <link id="cabinet0_limit" bandwidth="1511250000Bps" latency="0s" />
    <link id="cabinet1_uplink" bandwidth="1162500000Bps" latency="1.5e-06s" sharing_policy="SPLITDUPLEX" />
    <link id="cabinet1_limit" bandwidth="1511250000Bps" latency="0s" />
    <link id="cabinet2_uplink" bandwidth="1162500000Bps" latency="1.5e-06s" sharing_policy="SPLITDUPLEX" />
    <link id="cabinet2_limit" bandwidth="1511250000Bps" latency="0s" />
    <link id="cabinet3_uplink" bandwidth="1162500000Bps" latency="1.5e-06s" sharing_policy="SPLITDUPLEX" />
    <link id="cabinet3_limit" bandwidth="1511250000Bps" latency="0s" />
    <zoneRoute src="cabinet0" dst="admin" gw_src="nodecabinet0_router" gw_dst="master_hostadmin_router" symmetrical="NO">
      <link_ctn id="cabinet0_uplink" direction="UP" />
      <link_ctn id="cabinet0_limit" />
    </zoneRoute>
    <zoneRoute src="admin" dst="cabinet0" gw_src="master_hostadmin_router" gw_dst="nodecabinet0_router" symmetrical="NO">
      <link_ctn id="cabinet0_uplink" direction="DOWN" />
      <link_ctn id="cabinet0_limit" />
    </zoneRoute>
    <zoneRoute src="cabinet1" dst="admin" gw_src="nodecabinet1_router" gw_dst="master_hostadmin_router" symmetrical="NO">
      <link_ctn id="cabinet1_uplink" direction="UP" />
      <link_ctn id="cabinet1_limit" />
    </zoneRoute>
    <zoneRoute src="admin" dst="cabinet1" gw_src="master_hostadmin_router" gw_dst="nodecabinet1_router" symmetrical="NO">
      <link_ctn id="cabinet1_uplink" direction="DOWN" />
      <link_ctn id="cabinet1_limit" />
    </zoneRoute>
    <zoneRoute src="cabinet2" dst="admin" gw_src="nodecabinet2_router" gw_dst="master_hostadmin_router" symmetrical="NO">
      <link_ctn id="cabinet2_uplink" direction="UP" />
      <link_ctn id="cabinet2_limit" />
    </zoneRoute>
    <zoneRoute src="admin" dst="cabinet2" gw_src="master_hostadmin_router" gw_dst="nodecabinet2_router" symmetrical="NO">
      <link_ctn id="cabinet2_uplink" direction="DOWN" />
      <link_ctn id="cabinet2_limit" />
    </zoneRoute>
    <zoneRoute src="cabinet3" dst="admin" gw_src="nodecabinet3_router" gw_dst="master_hostadmin_router" symmetrical="NO">
      <link_ctn id="cabinet3_uplink" direction="UP" />
      <link_ctn id="cabinet3_limit" />
    </zoneRoute>
    <zoneRoute src="admin" dst="cabinet3" gw_src="master_hostadmin_router" gw_dst="nodecabinet3_router" symmetrical="NO">
      <link_ctn id="cabinet3_uplink" direction="DOWN" />
      <link_ctn id="cabinet3_limit" />
    </zoneRoute>
  </zone>
</platform>
