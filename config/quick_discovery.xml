<?xml version="1.0" encoding="UTF-8"?>
<!-- For simulations. A node that misses another's first announcements waits for the next, which by default takes 3 s. -->
<profiles xmlns="http://www.eprosima.com">
  <participant profile_name="tests" is_default_profile="true">
    <rtps>
      <builtin>
        <discovery_config>
          <leaseAnnouncement><sec>0</sec><nanosec>300000000</nanosec></leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
