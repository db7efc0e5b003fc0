- name: Reset each node
  hosts: worker:cp2:cp1
  serial: 1
  tasks:
    - name: Run reset
      ansible.builtin.command: kubeadm reset -f --cert-dir {{ cert_dir }}
