- name: Write the configuration
  ansible.builtin.template:
    src: kubeadm-config.yaml.j2
    dest: '{{ config }}'
    mode: '0640'
    validate: kubeadm config validate --config %s
