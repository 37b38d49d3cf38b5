// Each class's key, and a name that fits on its picture.
import { settings } from "../lib/ui.js";

const SHORTHAND = {
  blast: ["b"], unclassified: ["u"], promyelocyte: ["p", "Promyelo"], myelocyte: ["y", "Myelo"], metamyelocyte: ["t", "Meta"],
  band_neutrophil: ["d", "Band"], segmented_neutrophil: ["n", "Seg"], lymphocyte: ["l", "Lymph"], reactive_lymphocyte: ["v", "Reactive"],
  monocyte: ["m", "Mono"], eosinophil: ["e", "Eos"], basophil: ["o", "Baso"], nrbc: ["r", "nRBC"], smudge: ["s"], artefact: ["x"],
  promonocyte: ["k"], abnormal_promyelocyte: ["j", "Abnormal promyelo"], plasma_cell: ["z", "Plasma"],
  abnormal_lymphocyte: [undefined, "Abnormal lymph"],
};
export const LABELS = Object.fromEntries(
  settings.labels.map((label) => [label.code, { ...label, key: SHORTHAND[label.code]?.[0], short: SHORTHAND[label.code]?.[1] ?? label.text }]),
);
