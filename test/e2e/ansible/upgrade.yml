- name: Upgrade each node
  hosts: all
  serial: 1
  tasks:
    - name: Drain it
      ansible.builtin.command: '{{ kubectl }} drain --force --ignore-daemonsets --grace-period 1 {{ inventory_hostname }}'
      delegate_to: cp1
    - name: Install the new programs
      ansible.builtin.shell: ln -sf {{ programs }}/kubeadm {{ programs }}/kubelet /usr/bin/
    - name: Upgrade the control plane
      when: "'control_plane' in group_names"
      block:
        - ansible.builtin.import_tasks: configure.yml
        - name: Upgrade the first
          when: inventory_hostname == 'cp1'
          ansible.builtin.shell: |
            set -e
            timeout -k 600s 600s kubeadm upgrade apply -y v{{ version }} --config={{ config }}
            kubeadm init phase upload-config all --config {{ config }}
            kubeadm init phase addon kube-proxy --config {{ config }}
        - name: Upgrade another
          when: inventory_hostname != 'cp1'
          ansible.builtin.command: kubeadm upgrade node --config={{ config }}
        - name: Write the manifests again
          ansible.builtin.shell: |
            set -e
            kubeadm init phase etcd local --config {{ config }}
            kubeadm init phase control-plane all --config {{ config }}
    - name: Restart the kubelet
      ansible.builtin.systemd_service: { name: kubelet, state: restarted }
    # The old API server and etcd still answer for some seconds after their manifests have changed.
    - name: Wait until the static pods that the kubelet now wants are ready
      when: "'control_plane' in group_names"
      ansible.builtin.shell: |
        set -e
        wanted=$({{ kubectl }} get --raw /api/v1/nodes/{{ inventory_hostname }}/proxy/pods | grep -oP 'config.hash":"\K\w+' | sort)
        ready=$({{ kubectl }} -n kube-system get pods -l tier=control-plane --field-selector spec.nodeName={{ inventory_hostname }} \
          -o jsonpath='{.items[?(@.status.containerStatuses[0].ready==true)].metadata.annotations.kubernetes\.io/config\.hash}' | xargs -n1 | sort)
        echo wanted: $wanted, ready: $ready
        test -n "$wanted"
        test "$wanted" = "$ready"
      delegate_to: cp1
      register: static_pods
      until: static_pods is succeeded
      retries: 60
      delay: 3
    - name: Uncordon the node once it has the new kubelet
      ansible.builtin.shell: |
        set -e
        {{ kubectl }} get node {{ inventory_hostname }} -o jsonpath={..kubeletVersion} | grep -x v{{ version }}
        {{ kubectl }} --server https://{{ ansible_host if 'control_plane' in group_names else hostvars.cp1.ansible_host }}:6443 get --raw /readyz
        {{ kubectl }} uncordon {{ inventory_hostname }}
      delegate_to: cp1
      register: uncordon
      until: uncordon is succeeded
      retries: 60
      delay: 3
