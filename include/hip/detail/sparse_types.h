/* The handles of cuSPARSE or hipSPARSE, whose names `__ROSEHIP_SPARSE` makes. It is included once for each.
 */

#define __ROSEHIP_HANDLE(name, tag) typedef struct __ROSEHIP_SPARSE(tag) * __ROSEHIP_SPARSE(name##_t);
#define __ROSEHIP_DESCRIPTOR(name)                                                                           \
  __ROSEHIP_HANDLE(name, name)                                                                               \
  typedef const struct __ROSEHIP_SPARSE(name) * __ROSEHIP_SPARSE(Const##name##_t);
__ROSEHIP_HANDLE(Handle, Context)
__ROSEHIP_HANDLE(MatDescr, MatDescr)
__ROSEHIP_HANDLE(SpGEMMDescr, SpGEMMDescr)
__ROSEHIP_HANDLE(SpSVDescr, SpSVDescr)
__ROSEHIP_HANDLE(SpSMDescr, SpSMDescr)
__ROSEHIP_DESCRIPTOR(SpVecDescr)
__ROSEHIP_DESCRIPTOR(DnVecDescr)
__ROSEHIP_DESCRIPTOR(SpMatDescr)
__ROSEHIP_DESCRIPTOR(DnMatDescr)
#undef __ROSEHIP_DESCRIPTOR
#undef __ROSEHIP_HANDLE

typedef struct bsric02Info* bsric02Info_t;
typedef struct bsrilu02Info* bsrilu02Info_t;
typedef struct csrgemm2Info* csrgemm2Info_t;
typedef struct csric02Info* csric02Info_t;
typedef struct csrilu02Info* csrilu02Info_t;
typedef struct csrsm2Info* csrsm2Info_t;
typedef struct csrsv2Info* csrsv2Info_t;
