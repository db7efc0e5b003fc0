- name: Renew the certificates
  hosts: control_plane
  serial: 1
  tasks:
    - name: Ask what is due within a week, and within two years
      ansible.builtin.command: >-
        kubeadm certs check-expiration -o jsonpath="{.certificates[?(@.residualTime<{{ item }}.0)].name}"
      loop: [604800, 63072000]
      register: due
      failed_when: due.rc != 0 or ('apiserver' in due.stdout) != (item > 604800)
    - name: Renew them
      ansible.builtin.command: kubeadm certs renew all
    - name: Issue the API server's again, as after a new name
      ansible.builtin.shell: |
        rm {{ cert_dir }}/apiserver.crt {{ cert_dir }}/apiserver.key
        kubeadm init phase certs apiserver --config={{ config }}
