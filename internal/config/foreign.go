package config

import (
	"path"
	"strings"

	"github.com/heddle-fabric/heddle/internal/textfile"
)

// A Reason is why an option that heddle accepts has no effect.
type Reason uint8

const (
	// Moot options tune the insides of another manager, or ask for what heddle does anyway.
	Moot Reason = iota
	// Lacking options ask for a feature that heddle does not have.
	Lacking
	// Refused options ask for protection that heddle cannot give, and stop the start when on.
	Refused
)

// A Foreign is a family of options that heddle accepts without acting on them.
type Foreign struct {
	Reason Reason
	About  string
	// OpenSM lists that program's keys as key=default, and after each its flags, if
	// any, as -x or --long.
	OpenSM string
	// NVIDIA lists keys, or patterns, of NVIDIA's manager. "=1" marks that value as off.
	NVIDIA string
}

const portGroupsKey = "pgrp_policy_file"

// ForeignOptions lists the families. A key belongs to the first that matches it.
var ForeignOptions = []Foreign{
	{Refused, "keys for other management classes", "", "*_key_enable=1"},
	{Refused, "tenant policies", "", "tenants_policy_enabled"},
	{Refused, "service keys", "", "service_name2key_map_file"},

	{Moot, "state files are always flushed to the disk", "fsync_high_avail_files=TRUE", ""},
	{Moot, "settings of protection that is off", "", "vs_* n2n_* key_mgr_seed cc_key_* tenants_policy_file"},
	{Moot, "routes are always kept, repaired in place, and connect every pair of switches",
		"use_ucast_cache=FALSE -A --ucast_cache connect_roots=FALSE -z --connect_roots max_reverse_hops=0 -H --max_reverse_hops nue_include_switches=FALSE",
		"calculate_missing_routes updn_lid_tracking_* *max_cas_on_spine *find_roots_color_algorithm enable_inc_mc_routing multicast_optimization improved_lmc_path_distribution"},
	{Moot, "details of other managers' routing engines",
		"port_shifting=FALSE --port-shifting port_profile_switch_nodes=FALSE quasi_ftree_indexing=FALSE do_mesh_analysis=FALSE --do_mesh_analysis " +
			"guid_routing_order_no_scatter=FALSE --guid_routing_order_no_scatter",
		"use_scatter_for_switch_lid offsweep_balancing_* routing_flags dor_hyper_cube_mode dfp_* pqft_structure mc_*_root_guid mc_roots_file max_topologies_per_sw auto_join_hca_wo_topo"},
	{Moot, "threads, queues and retries, which heddle sizes itself",
		"single_thread=FALSE max_smps_timeout=600000",
		"*_threads *_threads_num max_threads_per_core max_wire_smps_per_device max_msg_fifo_len enable_queries_during_routing max_sa_reports_* max_seq_redisc " +
			"max_alt_dr_path_retries force_heavy_sweep_window sweep_every_hup_signal validate_smps use_optimized_port_mask_slvl mepi_cache_enabled get_mft_tables " +
			"enable_crashd standalone reports drop_subscr_on_report_fail client_rereg_mode"},
	{Moot, "each log line is written at once, and other managers' diagnostics",
		"force_log_flush=FALSE per_module_logging_file=/etc/opensm/per-module-logging.conf",
		"syslog_log_flags osm_stats_* osm_perflog_* enable_performance_logging verbose_bypass_policy_file activity_report_subjects sm_db_dump sa_db_dump_file " +
			"load_inform_info_from_sadb enable_subnet_lst subnet_lst_file ftree_ca_order_dump_file"},

	{Lacking, "the console (use heddle's commands)", "console=off -q --console console_port=10000 -C --console-port", ""},
	{Lacking, "plugins", "event_plugin_name=(null) event_plugin_options=(null)", "plugin_name"},
	{Lacking, "NVIDIA's congestion control", "", "mlnx_congestion_control=1 congestion_control_policy_file ppcc_algo_dir"},
	{Lacking, "adaptive routing and self-healing", "",
		"ar_* enable_ar_* dump_ar cache_ar_group_id adv_routing_engine shield_mode pfrn_* hbf_* fast_recovery_* adaptive_timeout_sl_mask enable_vl_packing"},
	{Moot, "clients always register again when their virtual port goes Active", "", "rereg_on_guid_migr"},
	{Lacking, "other settings of virtual ports", "", "virt_*"},
	{Lacking, "SHARP", "", "sharp_enabled=1"},
	{Lacking, "NVIDIA's health and cabling policies (see heddle doctor)", "", "hm_* held_back_sw_file topo_config_* device_configuration_file"},
	{Lacking, "port groups", "", portGroupsKey},
	{Lacking, "routing chains", "", "topo_policy_file rch_policy_file"},
	{Lacking, "NVIDIA's router settings", "", "rtr_* lids_per_rtr router_policy_*"},
	{Lacking, "NVIDIA's enhanced QoS", "", "enhanced_qos_*"},
	{Lacking, "NVIDIA's link settings", "",
		"max_op_vls_* max_neighbor_mtu force_link_speed_ext2 *mepi_* port_*_change_action *mlnx_enhanced_link* allow_sm_port_reset suppress_mc_pkey_traps " +
			"additional_gi_supporting_devices disable_default_gi_support"},
	{Lacking, "NVIDIA's failover settings", "", "master_sm_priority master_sm_lid enable_sm_port_failover"},
	{Lacking, "NVIDIA's SA settings", "",
		"default_mcg_* override_create_mcg_sl=0xff consolidate_ipv4_mask=0xFFFFFFFF sa_pr_full_world_queries_allowed aguid_* sm_assign_guid_func"},
}

// A foreignKey is one entry of a family.
type foreignKey struct {
	*Foreign
	pattern string
	off     string // a value that asks for nothing
	flags   []string
	openSM  bool
}

func (f *Foreign) keys() (keys []foreignKey) {
	for i, list := range []string{f.OpenSM, f.NVIDIA} {
		for word := range strings.FieldsSeq(list) {
			if word[0] == '-' {
				keys[len(keys)-1].flags = append(keys[len(keys)-1].flags, strings.TrimLeft(word, "-"))
				continue
			}
			pattern, off, _ := strings.Cut(word, "=")
			keys = append(keys, foreignKey{Foreign: f, pattern: pattern, off: off, openSM: i == 0})
		}
	}
	return keys
}

func foreignKeys() (all []foreignKey) {
	for i := range ForeignOptions {
		all = append(all, ForeignOptions[i].keys()...)
	}
	return all
}

func (k foreignKey) matches(key string) bool {
	matched, _ := path.Match(k.pattern, key)
	return matched
}

// isOff reports whether a value asks for nothing.
func (k foreignKey) isOff(value string) bool {
	if strings.EqualFold(value, k.off) || strings.EqualFold(value, "FALSE") || value == unsetText || value == "" {
		return true
	}
	_, notZero := textfile.Number(value, 0, 0)
	return notZero == nil
}

// A foreignValue is a line of the options file, or a flag, that heddle does not act on.
type foreignValue struct {
	key, value string
	place      string // for messages
	of         foreignKey
}
