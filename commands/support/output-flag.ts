import { Flags } from '@oclif/core';

export const outputFlag = {
  output: Flags.string({
    char: 'o',
    options: ['text', 'json', 'yaml'],
    default: 'text',
    summary: "The output format. json and yaml have kubeadm's fields.",
  }),
};
