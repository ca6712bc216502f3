// What a device says of itself and of its cables, as rows of the detail panel.

import { element } from "./dom.js";

/** @import {Child} from "./dom.js" */

/**
 * @typedef {{lanes_dbm: number[], low_alarm_dbm: number}} Light
 * @typedef {{type: string, vendor: string, part_number: string, serial_number: string, metres: number | null,
 *   celsius: number | null, rx: Light | null, tx: Light | null, earlier?: {place: string}[]}} Module
 * @typedef {{node_guid: string, port: number, module: Module | null, unknown?: string,
 *   bit_errors: {worst_lane_raw: number, effective: number} | null, last_down: {here: string} | null}} CableEnd
 * @typedef {{ends: CableEnd[]}} Cable
 * @typedef {{model?: string, firmware?: string, serial_number?: string, unknown?: string,
 *   sensors?: {celsius: number}[], fans?: {rpm: number}[]}} Device
 */

/** @type {(device: Device | undefined) => Child} */
export function deviceLine(device) {
  if (!device) return undefined;
  const { model, firmware, serial_number, sensors, fans } = device;
  const known = [
    model,
    `firmware ${firmware ?? "unknown"}`,
    serial_number,
    sensors && `${Math.round(Math.max(...sensors.map((sensor) => sensor.celsius)))} °C`,
    fans && `slowest fan ${Math.min(...fans.map((fan) => fan.rpm))} rpm`,
  ];
  return element("p", "muted", known.filter(Boolean).join(" · "));
}

/** @type {(light: Light | null | undefined) => Child} */
const levels = (light) => (light ? `${light.lanes_dbm.map((level) => level.toFixed(1)).join(" ")} dBm` : undefined);

/** @type {(value: number) => string} */
const rate = (value) => (value === 0 ? "0" : value.toExponential(0));

/** @type {(cable: Cable | undefined, at: {node_guid: string, port: number}) => [string, Child][]} */
export function cableFacts(cable, at) {
  const end = cable?.ends.find((each) => each.node_guid === at.node_guid && each.port === at.port);
  if (!end) return [];
  const { module, bit_errors, last_down } = end;
  const unknown = `unknown: ${end.unknown}`;
  const part = module && [module.type, module.part_number, module.serial_number, module.metres && `${module.metres} m`, module.celsius && `${Math.round(module.celsius)} °C`];
  return [
    ["Module", part ? part.filter(Boolean).join(" · ") : unknown],
    ["Was in", module?.earlier?.at(-1)?.place],
    ["Light sent", levels(module?.tx)],
    ["Light received", levels(module?.rx)],
    ["Bit error rate", bit_errors ? `${rate(bit_errors.worst_lane_raw)} raw · ${rate(bit_errors.effective)} after FEC` : module ? unknown : undefined],
    ["Last went down", last_down && last_down.here !== "none" ? last_down.here : undefined],
  ];
}
