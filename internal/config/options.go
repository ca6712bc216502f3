// Package config reads OpenSM's flags, its options file and the files that they
// name. Each option is declared once, as a field of [Options] or a row of
// [ForeignOptions]; parsing, help, the template and the manual's page come from
// that. A load gives checked [Settings] or an error. As with OpenSM, a mistake
// does not stop the start, unless it bears on partitions or keys.
package config

import (
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/plan/qos"
)

// Options has a field for each option that heddle acts on. The tags are:
//
//	key      its name in the options file
//	flag     its names on the command line; on a boolean, each sets the opposite of the default
//	usage    the flag's help, where it differs from the key's
//	default  as the file writes it
//	range    the lowest and highest number, or the words allowed
//	unit     of a duration
//	is       hex (written so), restart (a reload cannot change it), own or nvidia (OpenSM lacks it),
//	         file (a path), guard (it protects the fabric, so a misspelling is an error)
type Options struct {
	ProcessOptions    `section:"Process"`
	IdentityOptions   `section:"Identity and LIDs"`
	KeyOptions        `section:"Keys and trust"`
	FailoverOptions   `section:"Failover"`
	SweepOptions      `section:"Sweeps and pacing"`
	LinkOptions       `section:"Links"`
	RoutingOptions    `section:"Routing"`
	PartitionOptions  `section:"Partitions"`
	VirtualOptions    `section:"SR-IOV virtual ports"`
	QoSOptions        `section:"Quality of service"`
	CongestionOptions `section:"Congestion control"`
	SAOptions         `section:"Subnet administration and multicast"`
	LogOptions        `section:"Logs and dumps"`
	CounterOptions    `section:"Port counters"`
	CableOptions      `section:"Cables and optics"`
	OperatorOptions   `section:"API and diagnosis"`

	// CacheDir holds the state files. It is empty where none are kept.
	CacheDir string

	flagged  []*Option // given on the command line
	foreign  []foreignValue
	unknown  []string  // complaints about keys
	mistakes []mistake // in values and files
	remarks  []string  // on values that mean something else than they seem to
}

// ProcessOptions say how the program runs.
type ProcessOptions struct {
	ConfigFile     string `flag:"F,config" is:"file" help:"Read this options file. Without it, opensm.conf in /etc/opensm or /etc/rdma is read if it exists."`
	CreateConfig   string `flag:"c,create-config" is:"file" help:"Write the effective options to this file, and exit."`
	Once           bool   `flag:"o,once" is:"restart" help:"Bring the subnet up, and exit. Ports stay Active."`
	DryRun         bool   `flag:"dry-run" is:"own,restart" help:"Read the fabric, print what taking over would change, and exit. No Set is sent."`
	JSON           bool   `flag:"json" is:"own" help:"Print reports as JSON."`
	Transport      string `key:"transport" flag:"transport" default:"umad" range:"umad,ibsim" is:"own,restart" help:"Reach the fabric through Linux's umad devices, or the ibsim named by IBSIM_SOCKNAME."`
	Simulate       string `flag:"simulate" is:"own,restart" help:"Manage a simulated fabric: a topology file, or a shape such as fattree:648. None of the system's files is touched."`
	Daemon         bool   `key:"daemon" flag:"B,daemon" is:"restart" help:"Go into the background once the port is open."`
	PIDFile        string `flag:"J,pidfile" is:"file,restart" help:"Keep the process ID in this file."`
	ForeignRouting string `key:"foreign_routing" flag:"foreign-routing" default:"stop" range:"stop,turn_off,ignore" is:"own" help:"What to do about adaptive routing, private forwarding tables or planes that another manager has set up: write nothing, turn adaptive routing off, or take over regardless."`
	Trace          string `flag:"trace" is:"own,file,restart" help:"Record every MAD in this file, as a capture for Wireshark."`
	TraceSize      int    `key:"trace_size" flag:"trace-size" default:"256" range:"1-1048576" is:"own,restart" help:"The most megabytes of a trace. The older half has .1 added to its name."`
	ExitOnFatal    bool   `key:"exit_on_fatal" flag:"y,stay_on_fatal" usage:"Keep trying if the manager's own port cannot be read." default:"TRUE" help:"Exit if the manager's own port cannot be read, rather than try again."`
}

// IdentityOptions address the manager and the ports.
type IdentityOptions struct {
	GUID          iba.GUID `key:"guid" flag:"g,guid" is:"hex,restart" help:"The local port to manage the subnet from. 0 is the first usable one."`
	SubnetPrefix  uint64   `key:"subnet_prefix" flag:"subnet_prefix" default:"0xfe80000000000000" is:"hex,restart" help:"The upper half of every GID."`
	SMSL          iba.SL   `key:"sm_sl" flag:"sm_sl" range:"0-15" help:"The SL on which hosts reach the manager."`
	LMC           uint8    `key:"lmc" flag:"l,lmc" range:"0-7" is:"restart" help:"Give each host 2 to the power of this many LIDs."`
	LMCOnPort0    bool     `key:"lmc_esp0" is:"restart" help:"Apply lmc to the enhanced port 0 of switches too."`
	ReassignLIDs  bool     `key:"reassign_lids" flag:"r,reassign_lids" help:"Number every port afresh at start, which breaks running connections."`
	HonorGUID2LID bool     `key:"honor_guid2lid_file" flag:"x,honor_guid2lid" help:"Let the guid2lid file win over the LIDs that Active ports have."`
}

// KeyOptions protect the fabric from its hosts.
type KeyOptions struct {
	MKey                iba.Key       `key:"m_key" is:"hex,guard" help:"The key that ports demand of whoever configures them. 0 is none."`
	MKeyProtectionLevel uint8         `key:"m_key_protection_level" range:"0-3" is:"guard" help:"From 1 a wrong M_Key cannot read the key, and from 2 it cannot read at all."`
	MKeyLeasePeriod     time.Duration `key:"m_key_lease_period" unit:"s" range:"0-65535" help:"How long after a wrong M_Key a port without a manager drops its protection. 0 is never."`
	MKeyLookup          bool          `key:"m_key_lookup" default:"TRUE" help:"Try the keys in the guid2mkey file on ports that refuse m_key."`
	MKeyPerPort         bool          `key:"m_key_per_port" is:"guard,nvidia" help:"Give each port an M_Key of its own, derived from the secret, at protection level 1 or above."`
	KeySecretFile       string        `key:"key_secret_file" is:"own,file,guard" help:"The secret that per-port M_Keys are derived from, and that authenticates a standby's copy."`
	AllowedSMGUIDs      GUIDList      `key:"allowed_sm_guids" is:"guard,nvidia" help:"The ports on which other managers are heeded, between commas. 0 is none, and unset is any."`
	SMKey               iba.Key       `key:"sm_key" flag:"k,smkey" default:"0x0000000000000001" is:"hex,guard" help:"The key by which managers trust each other."`
	SAKey               iba.Key       `key:"sa_key" default:"0x0000000000000001" is:"hex,guard" help:"The key of trusted SA requests."`

	SAEnhancedTrustModel bool `key:"sa_enhanced_trust_model" is:"guard,nvidia" help:"Limit what requests without the SA key may ask, as the sa_etm options say."`
	ETMAllowProxy        bool `key:"sa_etm_allow_untrusted_proxy_requests" is:"nvidia" help:"Let an untrusted port act for another."`
	ETMAllowGUIDInfo     bool `key:"sa_etm_allow_untrusted_guidinfo_rec" is:"nvidia" help:"Let an untrusted port set and delete alias GUIDs."`
	ETMAllowGUIDInfoByVF bool `key:"sa_etm_allow_guidinfo_rec_by_vf" is:"nvidia" help:"Let an alias set and delete alias GUIDs."`
	ETMMaxGroups         int  `key:"sa_etm_max_num_mcgs" is:"nvidia" default:"128" help:"The most groups that an untrusted port may join. 0 is no limit."`
	ETMMaxServices       int  `key:"sa_etm_max_num_srvcs" is:"nvidia" default:"32" help:"The most services that it may register. 0 is no limit."`
	ETMMaxSubscriptions  int  `key:"sa_etm_max_num_event_subs" is:"nvidia" default:"32" help:"The most subscriptions that it may have. 0 is no limit."`
	SARateThreshold      int  `key:"sa_rate_threshold" is:"nvidia" help:"The most SA requests in 100 ms from one untrusted port. 0 is no limit."`
	SACheckSGIDSpoofing  bool `key:"sa_check_sgid_spoofing" is:"nvidia" default:"TRUE" help:"Drop a request whose source GID is not its port's."`
}

// FailoverOptions govern the election.
type FailoverOptions struct {
	Priority             uint8         `key:"sm_priority" flag:"p,priority" range:"0-15" help:"The manager with the highest priority is master."`
	IgnoreOtherSM        bool          `key:"ignore_other_sm" help:"Become master without regard to other managers."`
	SMInfoPollingTimeout time.Duration `key:"sminfo_polling_timeout" default:"10000" unit:"ms" range:"1-4294967295" help:"The time between a standby's polls of the master."`
	PollingRetryNumber   int           `key:"polling_retry_number" default:"4" help:"The polls in a row that a master may miss."`
	NoClientsRereg       bool          `key:"no_clients_rereg" help:"Never ask hosts to register their groups and services again."`
	Inactive             bool          `key:"sm_inactive" flag:"I,inactive" is:"restart" help:"Start in the NOT-ACTIVE state, and wait for a master's word."`
}

// The values of foreign_routing, besides the default.
const (
	TurnOffForeign = "turn_off"
	IgnoreForeign  = "ignore"
)

// SweepOptions pace the manager's own traffic. heddle picks the pace of those
// that are not set; see [Options.IsSet].
type SweepOptions struct {
	SweepInterval          time.Duration `key:"sweep_interval" flag:"s,sweep" default:"10" unit:"s" help:"The time between checks of every switch for a change. 0 is never."`
	SweepOnTrap            bool          `key:"sweep_on_trap" default:"TRUE" help:"Act on a trap at once, rather than at the next sweep."`
	ForceHeavySweep        bool          `key:"force_heavy_sweep" help:"Discover the whole fabric at every sweep."`
	BabblingPortPolicy     bool          `key:"babbling_port_policy" help:"Disable a switch port that keeps sending traps."`
	MaxWireSMPs            int           `key:"max_wire_smps" flag:"n,maxsmps" default:"4" help:"The most SMPs in flight; 0 is no limit. Unless it is set, the window grows while nothing is lost."`
	MaxWireSMPs2           int           `key:"max_wire_smps2" default:"4" help:"If it is above max_wire_smps, the window may grow to this."`
	TransactionTimeout     time.Duration `key:"transaction_timeout" flag:"t,timeout" default:"200" unit:"ms" range:"1-4294967295" is:"restart" help:"How long to wait for a response."`
	TransactionRetries     int           `key:"transaction_retries" flag:"retries" default:"3" is:"restart" help:"How often to send a request again."`
	LongTransactionTimeout time.Duration `key:"long_transaction_timeout" default:"1000" unit:"ms" range:"1-4294967295" is:"restart" help:"How long to wait for a Set of a switch's port 0, or of all of its SL-to-VL tables."`
}

// LinkOptions are written to ports and switches. A time code n is 4.096 µs times 2 to the power of n.
type LinkOptions struct {
	MaxOpVLs                iba.VLs   `key:"max_op_vls" default:"5" range:"1-5" help:"The most lanes on a link: 1, 2, 3, 4 and 5 mean 1, 2, 4, 8 and 15. In the options file, a higher number is no limit."`
	ForceLinkSpeed          uint8     `key:"force_link_speed" default:"15" range:"0-15" help:"LinkSpeedEnabled: 0 leaves it, 15 is all that the port supports."`
	ForceLinkSpeedExt       uint8     `key:"force_link_speed_ext" default:"31" range:"0-31" help:"LinkSpeedExtEnabled: 0 leaves it, 30 is none, 31 is all that the port supports."`
	ForceLinkWidth          iba.Width `key:"force_link_width" default:"255" help:"LinkWidthEnabled: 0 leaves it, 255 is all that the port supports."`
	FDR10                   uint8     `key:"fdr10" default:"1" help:"On Mellanox ports, 1 enables FDR10, 2 disables it, and any other value leaves it."`
	LocalPhyErrorsThreshold uint8     `key:"local_phy_errors_threshold" default:"0x08" range:"0-15" is:"hex" help:"The physical errors at which a port sends trap 129."`
	OverrunErrorsThreshold  uint8     `key:"overrun_errors_threshold" default:"0x08" range:"0-15" is:"hex" help:"The buffer overruns at which a port sends trap 130."`
	SubnetTimeout           uint8     `key:"subnet_timeout" default:"18" range:"0-31" help:"The time code of the longest trip across the subnet."`
	PacketLifeTime          uint8     `key:"packet_life_time" default:"0x12" range:"0-31" is:"hex" help:"The time code after which a switch drops a packet. Above 19 is never."`
	HeadOfQueueLifetime     uint8     `key:"head_of_queue_lifetime" default:"0x12" range:"0-31" is:"hex" help:"The time code after which a packet at the head of a queue is dropped."`
	LeafHeadOfQueueLifetime uint8     `key:"leaf_head_of_queue_lifetime" default:"0x10" range:"0-31" is:"hex" help:"The same on switch ports that face a host."`
	VLStallCount            uint8     `key:"vl_stall_count" default:"0x07" range:"0-7" is:"hex" help:"The drops in a row after which a lane counts as stalled."`
	LeafVLStallCount        uint8     `key:"leaf_vl_stall_count" default:"0x07" range:"0-7" is:"hex" help:"The same on switch ports that face a host."`
}

// RoutingOptions are read into [Settings.Routing].
type RoutingOptions struct {
	RoutingEngine       string `key:"routing_engine" flag:"R,routing_engine" help:"Engines to try in order, separated by commas. Without any, heddle's own is used."`
	RootGUIDFile        string `key:"root_guid_file" flag:"a,root_guid_file" is:"file" help:"The switches at the top of the tree."`
	ComputeGUIDFile     string `key:"cn_guid_file" flag:"u,cn_guid_file" is:"file" help:"The ports of compute nodes."`
	IOGUIDFile          string `key:"io_guid_file" flag:"G,io_guid_file" is:"file" help:"The ports of I/O nodes."`
	IDsGUIDFile         string `key:"ids_guid_file" flag:"m,ids_guid_file" is:"file" help:"Numbers that stand in for switch GUIDs where ties are broken."`
	RoutingOrderFile    string `key:"guid_routing_order_file" flag:"X,guid_routing_order_file" is:"file" help:"The ports to route first, in order."`
	IgnoredPortsFile    string `key:"port_prof_ignore_file" flag:"i,ignore_guids" is:"file" help:"The switch ports to leave out of load counting."`
	HopWeightsFile      string `key:"hop_weights_file" flag:"w,hop_weights_file" is:"file" help:"The lengths of links."`
	PortOrderFile       string `key:"port_search_ordering_file,dimn_ports_file" flag:"O,port_search_ordering_file,dimn_ports_file" is:"file" help:"The order in which each switch's ports are tried."`
	LFTsFile            string `key:"lfts_file" flag:"U,lfts_file" is:"file" help:"The tables for the file engine."`
	LIDMatrixFile       string `key:"lid_matrix_dump_file" flag:"M,lid_matrix_file" is:"file" help:"The hop counts for the file engine."`
	TorusConfig         string `key:"torus_config" flag:"torus_config" default:"/etc/opensm/torus-2QoS.conf" is:"file" help:"The shape of the torus for torus-2QoS."`
	ScatterPorts        uint32 `key:"scatter_ports" flag:"scatter-ports" help:"A seed with which minhop picks among equally good ports. 0 takes them in turn."`
	AvoidThrottledLinks bool   `key:"avoid_throttled_links" help:"Let nue, sssp and dfsssp shun links that run slower than both ends allow."`
	LashStartVL         int    `key:"lash_start_vl" flag:"lash_start_vl" range:"0-14" help:"The first lane that lash uses."`
	NueMaxVLs           int    `key:"nue_max_num_vls" flag:"nue_max_num_vls" default:"1" range:"0-255" help:"The most lanes for nue. 0 is as many as the links have."`
}

// PartitionOptions are read into [Settings.Partitions].
type PartitionOptions struct {
	PartitionFile          string `key:"partition_config_file" flag:"P,Pconfig" default:"/etc/opensm/partitions.conf" is:"file,guard" help:"The partitions. Only a default file may be absent, and then every port can reach every other."`
	PartEnforce            string `key:"part_enforce" flag:"Z,part_enforce" default:"both" range:"both,in,out,off" is:"guard" help:"The directions in which switch ports check the P_Keys of hosts."`
	NoPartitionEnforcement bool   `key:"no_partition_enforcement" flag:"N,no_part_enforce" help:"The same as part_enforce off."`
	AllowBothPKeys         bool   `key:"allow_both_pkeys" flag:"W,allow_both_pkeys" help:"Let a port be a full and a limited member of one partition."`
	CarriersFile           string `key:"vf_carriers_file" flag:"vf-carriers" is:"own,file,guard" help:"The port or node GUIDs, or ALL, of hosts that are no full members of the default partition, and whose aliases and virtual ports may join partitions all the same."`
	KeepPKeyIndexes        bool   `key:"keep_pkey_indexes" default:"TRUE" help:"Keep each P_Key in its slot. If FALSE, tables are filled from the start."`
}

// QoSOptions are read into [Settings.QoS].
type QoSOptions struct {
	QoSEnabled           bool      `key:"qos" flag:"Q,qos" help:"Write SL-to-VL and arbitration tables, and apply the QoS policy."`
	QoSPolicyFile        string    `key:"qos_policy_file" flag:"Y,qos_policy_file" default:"/etc/opensm/qos-policy.conf" is:"file" help:"The QoS policy."`
	UseOptimizedSLtoVL   bool      `key:"use_optimized_slvl" help:"Write all of a switch's SL-to-VL tables at once, where it can."`
	SuppressSLtoVLErrors bool      `key:"suppress_sl2vl_mad_status_errors" help:"Do not report devices that refuse an SL-to-VL table."`
	AllPorts             QoSTables `prefix:"qos_" of:"every port"`
	Adapters             QoSTables `prefix:"qos_ca_" of:"adapters"`
	SwitchPort0          QoSTables `prefix:"qos_sw0_" of:"enhanced port 0 of switches"`
	SwitchExternal       QoSTables `prefix:"qos_swe_" of:"external ports of switches"`
	Routers              QoSTables `prefix:"qos_rtr_" of:"routers"`
}

// QoSTables are the tables of a class of ports. What a class leaves unset comes from AllPorts.
type QoSTables struct {
	MaxVLs    int             `key:"max_vls" range:"0-15" help:"The most lanes that SLs are mapped to (0 is unset)"`
	HighLimit int             `key:"high_limit" default:"-1" range:"-1-255" help:"How much the high-priority table may send before the low one has a turn (-1 is unset)"`
	High      qos.Arbitration `key:"vlarb_high" help:"The high-priority table, as VL:weight pairs"`
	Low       qos.Arbitration `key:"vlarb_low" help:"The low-priority table, as VL:weight pairs"`
	SLtoVL    qos.Mapping     `key:"sl2vl" help:"The lane of each SL, where 15 drops it"`
}

// The values of virt_enabled, other than 0.
const (
	VirtOff = 1
	VirtOn  = 2
)

// VirtualOptions are about SR-IOV virtual ports, and have the keys of NVIDIA's manager.
type VirtualOptions struct {
	VirtEnabled        uint8  `key:"virt_enabled" range:"0-2" is:"nvidia" help:"2 turns virtual ports on wherever an adapter has them, and 1 turns them off. With 0 they are managed where they are on."`
	VirtPortsInProcess int    `key:"virt_max_ports_in_process" default:"64" is:"nvidia" help:"How many physical ports have their virtual ports read or written at once. 0 is all."`
	VirtHopLimit       uint8  `key:"virt_default_hop_limit" default:"2" is:"nvidia" help:"The hop limit of a path with a virtual port at either end. Above 1, hosts send a GRH."`
	VirtRecords        bool   `key:"enable_virt_rec_ext" is:"nvidia" help:"List the virtual ports that have LIDs of their own in NodeRecords and PortInfoRecords."`
	VirtDumpFile       string `key:"virt_dump_file" default:"opensm-virtualization.dump" is:"nvidia" help:"The list of virtual ports, in the dump folder."`
}

// SAOptions govern the answers to hosts.
type SAOptions struct {
	DisableMulticast        bool          `key:"disable_multicast" is:"restart" help:"Create no multicast groups, and refuse joins."`
	UseMFTTop               bool          `key:"use_mfttop" default:"TRUE" help:"Set MulticastFDBTop on switches that have it."`
	ConsolidateIPv6SNM      bool          `key:"consolidate_ipv6_snm_req" flag:"consolidate_ipv6_snm_req" help:"Give all IPv6 solicited-node groups of a partition one MLID."`
	ValidateIPoIBGroups     bool          `key:"ipoib_mcgroup_creation_validation" default:"TRUE" help:"Refuse a new IPoIB group whose parameters differ from the broadcast group's."`
	ValidateJoins           bool          `key:"mcgroup_join_validation" default:"TRUE" help:"Refuse a join whose parameters differ from the group's."`
	MaxMsgFIFOTimeout       time.Duration `key:"max_msg_fifo_timeout" default:"10000" unit:"ms" help:"Drop a request that has waited this long. 0 is never."`
	SADBFile                string        `key:"sa_db_file" flag:"S,sadb_file" is:"file,restart" help:"Restore groups, services and subscriptions from this dump at start."`
	SADBDump                bool          `key:"sa_db_dump" help:"Keep opensm-sa.dump up to date in the dump folder."`
	DropEventSubscriptions  bool          `key:"drop_event_subscriptions" help:"Forget a port's subscriptions when it leaves."`
	SMAssignedGUID          uint8         `key:"sm_assigned_guid" is:"hex" help:"The byte that makes the alias GUIDs which this subnet assigns unique."`
	MaxRateEnum             iba.Rate      `key:"max_rate_enum" default:"63" range:"2-63" help:"The highest rate code that hosts understand."`
	UseOriginalExtendedRate bool          `key:"use_original_extended_sa_rates_only" help:"Use no rate code above 18."`
	PrefixRoutesFile        string        `key:"prefix_routes_file" flag:"prefix_routes_file" default:"/etc/opensm/prefix-routes.conf" is:"file" help:"The routers for other subnets."`
	EnableQuirks            bool          `key:"enable_quirks" help:"Limit paths to Tavor adapters to an MTU of 1,024 bytes."`
}

// LogOptions say what is recorded, and where.
type LogOptions struct {
	LogFile      string `key:"log_file" flag:"f,log_file" default:"/var/log/opensm.log" is:"file,restart" help:"The log, or stdout, stderr or syslog."`
	LogFlags     uint8  `key:"log_flags" flag:"D" default:"0x03" is:"hex" help:"What to log: 0x01 errors, 0x02 events, 0x04 and 0x08 detail, 0x40 routing dumps."`
	LogFormat    string `key:"log_format" flag:"log-format" default:"text" range:"text,json" is:"own,restart" help:"OpenSM's lines, or one JSON object a line."`
	LogMaxSize   int    `key:"log_max_size" flag:"L,log_limit" help:"At this many megabytes, move the log to the same name with .1 added. 0 is never."`
	AccumLogFile bool   `key:"accum_log_file" flag:"e,erase_log_file" usage:"Empty the log at start." default:"TRUE" help:"Append to the log at start, rather than empty it."`
	LogPrefix    string `key:"log_prefix" flag:"log_prefix" help:"Text to put before each message."`
	DumpDir      string `key:"dump_files_dir" flag:"dump_files_dir" default:"/var/log/" is:"file" help:"The folder for dump files. Unless it is set, OSM_TMP_DIR names it."`
	NodeNameMap  string `key:"node_name_map_name" flag:"node-name-map" is:"file" help:"Names to show in place of node descriptions, and where the nodes stand."`
}

// CounterOptions govern the performance manager.
type CounterOptions struct {
	PerfMgrPoll              bool          `key:"perfmgr_poll" flag:"no-perfmgr-poll" usage:"Poll no counters." default:"TRUE" is:"own,restart" help:"Poll the counters of every port."`
	PerfMgr                  bool          `key:"perfmgr" flag:"perfmgr" is:"restart" help:"Also clear counters before they saturate."`
	PerfMgrSweepTime         time.Duration `key:"perfmgr_sweep_time_s" flag:"perfmgr_sweep_time_s" default:"180" unit:"s" range:"1-65535" is:"restart" help:"The time between polls."`
	PerfMgrRedirect          bool          `key:"perfmgr_redir" default:"TRUE" is:"restart" help:"Follow a port's redirection."`
	PerfMgrMaxOutstanding    int           `key:"perfmgr_max_outstanding_queries" default:"500" range:"1-2147483647" is:"restart" help:"The most queries in flight."`
	PerfMgrIgnoreCAs         bool          `key:"perfmgr_ignore_cas" is:"restart" help:"Poll switches only."`
	PerfMgrRemoveNodes       bool          `key:"perfmgr_rm_nodes" default:"TRUE" is:"restart" help:"Forget the counters of nodes that leave."`
	PerfMgrLogErrors         bool          `key:"perfmgr_log_errors" default:"TRUE" is:"restart" help:"Log error counters that rise."`
	PerfMgrQueryCPI          bool          `key:"perfmgr_query_cpi" default:"TRUE" is:"restart" help:"Ask each node which counters it has."`
	PerfMgrXmitWaitLog       bool          `key:"perfmgr_xmit_wait_log" is:"restart" help:"Log PortXmitWait when it rises by more than the threshold."`
	PerfMgrXmitWaitThreshold uint32        `key:"perfmgr_xmit_wait_threshold" default:"65535" is:"restart" help:"That threshold."`
	EventDBDumpFile          string        `key:"event_db_dump_file" is:"file,restart" help:"The file that counters are dumped to."`
}

// OperatorOptions say how people and programs reach the manager.
type OperatorOptions struct {
	API          string `key:"api" flag:"api" is:"own,restart" help:"Also serve the API, /metrics and the web page at HOST:PORT."`
	APISocket    string `key:"api_socket" flag:"api-socket" is:"own,file,restart" help:"The API's Unix socket, if not the usual one."`
	APITokenFile string `key:"api_token_file" flag:"api-token-file" is:"own,file,restart" help:"The token that requests over TCP must carry."`
	APITLSCert   string `key:"api_tls_cert" flag:"api-tls-cert" is:"own,file,restart" help:"The API's certificate."`
	APITLSKey    string `key:"api_tls_key" flag:"api-tls-key" is:"own,file,restart" help:"The certificate's private key."`
	CablingPlan  string `key:"cabling_plan" flag:"cabling-plan" is:"own,file,restart" help:"A topology file, or a list of cables in CSV, that the cabling is compared with."`
	FlapLimit    int    `key:"flap_limit" flag:"flap-limit" default:"3" is:"own" help:"Route around a link that was lost this often in ten minutes. 0 is never."`
}
